import { route } from 'baton-events';

export default route({
  method: 'HEAD',
  path: '/till',
  verify: () => true,
  handle: () => new Response(null, { status: 204 }),
});
