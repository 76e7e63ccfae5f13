import { route } from 'baton-events';

export default route({
  method: 'GET',
  path: '/logo',
  handle: () => new Response(new Uint8Array([0x89, 0xff, 0]), { headers: { 'content-type': 'image/png' } }),
});
