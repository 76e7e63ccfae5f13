import { auth } from 'baton-events';

export default auth({
  issuer: 'https://issuer.test',
  audience: 'test-app',
  origins: ['https://depot.test'],
  caller: ({ sub, name }) => ({ id: sub, profile: { name } }),
});
