import { markdown } from './markdown.ts';
import { TARGETS } from './ratios.ts';

const NAMES = {
  baton: 'Baton',
  direct: 'Baton, `direct`',
  withoutPersonal: 'Baton, no `personal`',
  a: 'A',
  'a-tuned': 'A tuned',
  b: 'B',
  lean: 'Lean',
  sns: 'Lean on SNS FIFO',
  machine: 'Plain state machine',
  castore: 'Castore',
  toBus: 'Rule to a bus',
  toQueue: 'Rule to a queue',
};

/** A row for each entry, with `title` above the entries' names. */
const table = (title: string, entries: object, columnsOf) =>
  markdown(
    Object.entries(entries).map(([name, one]) => ({ [title]: NAMES[name] ?? name, ...columnsOf(one, name) })),
  );

const times = ({ p50, p99 }) => ({ 'p50, ms': p50, 'p99, ms': p99 });

const counts = ({ used }) => ({
  Invocations: used.invocations,
  'Write units': used.writeUnits,
  'Read units': used.readUnits,
  'Queue requests': used.queueRequests,
});

const parts = ({ dollars, bill }) => ({
  DynamoDB: dollars.dynamoDb,
  Lambda: dollars.lambda,
  SQS: dollars.queues,
  'Bus or topic': dollars.bus,
  Gateway: dollars.gateway,
  'Whole bill': bill,
});

const usage = (one) => ({ Calls: one.used.calls, ...counts(one) });

function flowTables({ quiet, busy, managed, command, estimated }) {
  const compared = {
    'One at a time, counted': quiet.baton,
    'One at a time, `baton cost`': estimated.quiet,
    'Batches of ten, counted': busy.baton,
    'Batches of ten, `baton cost`': estimated.busy,
    'Managed, counted': managed.baton,
    'Managed, `baton cost`': estimated.managed,
  };
  return [
    table('One order at a time', quiet, (one) => ({
      ...times(one),
      ...usage(one),
      '$ for a million': one.bill,
    })),
    table('An order in batches of ten', busy, usage),
    table('$ for a million, in batches of ten', busy, parts),
    table('A managed order', managed, (one) => ({
      ...times(one),
      ...usage(one),
      Transitions: one.used.transitions,
      '$ for a million': one.bill,
    })),
    table('A command', command, (one) => ({
      ...times(one),
      ...usage(one),
      'DynamoDB and Lambda, $ for a million': one.storeAndCompute,
    })),
    table("Baton's order", compared, (one) => ({ ...counts(one), '$ for a million': one.bill })),
  ];
}

function crossingTables({ contenders, idle, catchingUp }) {
  return [
    table('One crossing at a time', contenders, ({ quiet }) => ({
      ...times(quiet),
      ...usage(quiet),
      '$ for a million': quiet.bill,
    })),
    table('A crossing in batches of ten', contenders, ({ busy }) => ({
      ...usage(busy),
      '$ for a million': busy.bill,
    })),
    table('An idle link', { 'An hour': idle }, (one) => ({
      ...usage(one),
      '$ a month': one.pulling,
      '$ a month for polling': one.polling,
    })),
    markdown(
      catchingUp.map((one) => ({
        'Events to catch up with': one.events,
        Seconds: one.seconds,
        ...usage(one),
        "The link's calls": one.link.calls,
        "The reconciliation's": one.reconciling.calls,
        Cents: one.cents,
      })),
    ),
  ];
}

const hopTable = (hop) =>
  table('One function', hop, ({ cold, large, crashes }) => ({
    'Cold start, ms': cold.ms,
    'Kills that doubled an effect': `${crashes.doubled} of ${crashes.killPoints}`,
    'Kills that lost one': crashes.lost,
    'Ten 100 KB events, ms': large.ms,
    '100 KB events, $ for a million': large.storeAndCompute,
  }));

const ratioTable = (ratios) =>
  table('Name', ratios, (ratio, name) => {
    const [Measures, target] = TARGETS[name];
    return {
      Measures,
      'Peer ÷ Baton': ratio,
      Target: ratio >= target ? `${target}` : `${target} is **missed**`,
    };
  });

const featureTable = ([name, figures]) =>
  table(name, figures, (value) => (value?.constructor === Object ? value : { Value: value }));

/** Markdown, so that the tables can be pasted into `docs/performance.md`. */
export function reportOf({ machine, ratios, flows, hop, weakSpots, crossing, features = {} }): string {
  return [
    `${machine}. AWS is a stand-in, and dollars are list prices.`,
    Object.keys(ratios).length > 0 && ratioTable(ratios),
    ...(flows ? flowTables(flows) : []),
    hop && hopTable(hop),
    ...(crossing ? crossingTables(crossing) : []),
    ...Object.entries(weakSpots ?? {}).map(([title, rows]) => table(title, rows, (row) => row)),
    ...Object.entries(features).map(featureTable),
  ]
    .filter(Boolean)
    .join('\n\n');
}
