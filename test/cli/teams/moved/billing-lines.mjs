// billing-lines.mjs
import { createInterface } from 'node:readline';

const isOurs = ({ stream }) => ['invoice'].includes(stream);
const isForUs = (subscriber) => subscriber.startsWith('billing.');
const workflows = ['dispute'];
// The events that each app will read from the other.
const remote = { billing: ['shop.OrderShipped'], shop: ['billing.InvoiceSent', 'billing.Paid'] };

const app = process.argv[2];
if (!Object.hasOwn(remote, app)) throw new Error('Name the app that will import the lines');
const renamed = (slot) =>
  remote[app].reduce((name, type) => name.replace(`#${type.split('.')[1]}#`, `#${type}#`), slot);

const wanted = {
  billing: {
    erasure: () => true,
    reader: () => true,
    event: (line) => isOurs(line.log ?? line),
    id: ({ places }) => places.length > 0 && places.every(isOurs),
    correction: ({ subscriber, log }) => isForUs(subscriber) && isOurs(log),
    answered: ({ send }) => isForUs(send.to),
    'expired-command': ({ to }) => isForUs(to),
    delayed: ({ send }) => isForUs(send.to),
    mail: ({ workflow }) => workflows.includes(workflow),
    'ended-run': ({ workflow }) => workflows.includes(workflow),
  },
  shop: { mail: ({ workflow, slot }) => !workflows.includes(workflow) && renamed(slot) !== slot },
}[app];

for await (const text of createInterface({ input: process.stdin })) {
  if (text.trim() === '') continue;
  const line = JSON.parse(text);
  if (!['header', 'end'].includes(line.kind) && !wanted[line.kind]?.(line)) continue;
  // An event that waits for a run takes the name that it has in that app from now on.
  if (line.kind === 'mail') line.slot = renamed(line.slot);
  console.log(JSON.stringify(line));
}
