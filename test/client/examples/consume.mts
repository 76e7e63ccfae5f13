import { connect } from 'baton-events/client';

const baton = connect({ url: process.env.BATON_URL ?? 'http://127.0.0.1:4700' });

await baton.call('PUT', '/topics/letters', { body: {} });
await baton.call('PUT', '/subscriptions/printer', { body: { topics: ['letters'] } });
await baton.publish('letter.written', { to: 'Mary' }, { topics: ['letters'] });

const stop = new AbortController();
for await (const { event } of baton.subscribe('printer', { signal: stop.signal })) {
  console.log(event.type, JSON.stringify(event.data));
  stop.abort();
}
