import { route } from 'baton-events';

export default route({
  method: 'GET',
  path: '/till',
  verify: ({ query }) => query.get('token') === 'till',
  handle: ({ query }) => new Response(query.get('challenge')),
});
