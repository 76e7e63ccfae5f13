/** One line for each message and each handling, indented by depth. */
export function outline(message, depth = 0) {
  const pad = '  '.repeat(depth);
  return [
    `${pad}${message.type}`,
    ...message.handlings.flatMap(({ subscriber, state, effects }) => [
      `${pad}  ${subscriber}: ${state}`,
      ...effects.flatMap((effect) => outline(effect, depth + 2)),
    ]),
  ];
}

export const messagesOf = (message) => [
  message,
  ...message.handlings.flatMap(({ effects }) => effects.flatMap(messagesOf)),
];

export const flowOf = async (baton, id) => (await baton.get(`/flows/${encodeURIComponent(id)}`)).body;
