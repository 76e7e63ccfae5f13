// billing-lines.mjs
import { createInterface } from 'node:readline';

const isOurs = ({ stream }) => ['invoice'].includes(stream);
const isForUs = (subscriber) => subscriber.startsWith('billing.');
const workflows = ['dispute'];
const remote = ['OrderShipped'];

const wanted = {
  header: () => true,
  erasure: () => true,
  event: (line) => isOurs(line.log ?? line),
  id: ({ places }) => places.length > 0 && places.every(isOurs),
  correction: ({ subscriber, log }) => isForUs(subscriber) && isOurs(log),
  answered: ({ send }) => isForUs(send.to),
  'expired-command': ({ to }) => isForUs(to),
  delayed: ({ send }) => isForUs(send.to),
  mail: ({ workflow }) => workflows.includes(workflow),
  end: () => true,
};

for await (const text of createInterface({ input: process.stdin })) {
  const line = JSON.parse(text);
  // The shop's events that wait for a run take the names that they have in the new app.
  for (const type of line.kind === 'mail' ? remote : [])
    line.slot = line.slot.replace(`#${type}#`, `#shop.${type}#`);
  if (wanted[line.kind]?.(line)) console.log(JSON.stringify(line));
}
