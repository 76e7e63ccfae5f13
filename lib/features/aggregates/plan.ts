import {
  anything,
  appendGrants,
  codeFingerprint,
  func,
  functionFor,
  jsonProblems,
  listeningProblems,
  messageList,
  nodeFor,
  optional,
  options,
  type Planner,
  readsOption,
  subscriberOptions,
  text,
  typesOf,
} from '../../core/planning/index.ts';
import { partitions } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { declaredOfKind } from '../../model/app.ts';
import { snapshotPartition } from './stored.ts';

const planAggregates: Planner['parts'] = (app) =>
  declaredOfKind<Aggregate>(app, 'aggregate').map((declared, _, all) => {
    const { id, domain, file, definition } = declared;
    const { stream, on, events, sends, reads } = definition;
    const emits = [...events, ...sends];
    const rival = all.find((other) => other.definition.stream === stream);
    const snapshots = [snapshotPartition({ stream, key: '*' })];
    const grants = [appendGrants([stream]), { read: snapshots, write: snapshots }];
    const fingerprint = codeFingerprint(app, declared);
    return {
      subscribers: [
        {
          id,
          domain,
          input: 'sends',
          on: typesOf(on),
          homes: {},
          start: 'beginning',
          hearsQuiet: true,
          fingerprint,
        },
      ],
      functions: [functionFor(declared, 'features/aggregates/handler', ...grants)],
      commandStream: stream,
      readable: { declared, grants: { read: [partitions.stream(stream), ...snapshots] } },
      reader: { declared, reads },
      senders: [{ id, domain, file, streams: [stream], emits }],
      nodes: [nodeFor(declared, on, emits, stream)],
      problems: [
        ...listeningProblems(declared, on),
        ...(rival === declared
          ? []
          : [`${file}: stream ${stream} already has an aggregate, in ${rival?.file}`]),
        ...stateProblems(definition).map((problem) => `${file}: ${problem}`),
      ],
    };
  });

export const aggregatePlanner: Planner = {
  options: {
    aggregate: options<Aggregate, 'kind' | 'reader'>(
      {
        stream: text,
        on: messageList,
        events: messageList,
        sends: messageList,
        initial: anything,
        snapshotEvery: anything,
        reads: readsOption,
        consult: optional(func),
        decide: func,
        evolve: func,
        ...subscriberOptions,
      },
      'kind',
    ),
  },
  parts: planAggregates,
};

function stateProblems({ stream, events, initial, snapshotEvery }: Aggregate): string[] {
  const isInterval = snapshotEvery === false || (Number.isInteger(snapshotEvery) && snapshotEvery >= 1);
  return [
    ...events
      .filter((event) => event.stream !== stream)
      .map(({ type }) => `${type} is not in stream ${stream}, so list it in \`sends\``),
    ...jsonProblems(initial, 'initial'),
    ...(isInterval ? [] : [`snapshotEvery is ${snapshotEvery}, but must be a whole number from 1, or false`]),
  ];
}
