import { connectAsCaller } from 'baton-events/client';

const [list, first, status] = ['ul', 'p', 'output'].map((tag) =>
  document.body.appendChild(document.createElement(tag)),
);
const me = connectAsCaller({
  url: new URLSearchParams(location.search).get('api'),
  token: ({ refresh }) => globalThis.tokenFromIssuer(refresh),
});

function itemOf({ value }) {
  const textContent = `${value.customer}: ${value.drink}, ${value.status}`;
  return Object.assign(document.createElement('li'), { textContent });
}

me.watch('orders', {}, ({ items }) => list.replaceChildren(...items.map(itemOf)), {
  onStatus: (text) => status.replaceChildren(text),
  onError: ({ code }) => status.replaceChildren(code),
});
me.watch('orders', 'A1', (order) => first.replaceChildren(order?.status ?? 'unknown'));
globalThis.me = me;
