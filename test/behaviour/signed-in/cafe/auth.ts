import { auth } from 'baton-events';

export default auth({
  issuer: 'https://issuer.test',
  audience: 'test-app',
  origins: ['https://cafe.test'],
  caller: (claims) => ({ id: claims.sub, clerk: claims.role === 'clerk' }),
});
