import {
  anything,
  flag,
  func,
  functionFor,
  functionOptions,
  is,
  keepOption,
  listeningProblems,
  listOf,
  nodeFor,
  number,
  optional,
  options,
  type Planner,
  type PlanPart,
  streamsOf,
  text,
  typesOf,
} from '../../core/planning/index.ts';
import { distinct } from '../../core/ports/index.ts';
import type { Grants } from '../../core/runtime/index.ts';
import { partitions } from '../../core/store/index.ts';
import { type App, type Declared, declaredOfKind, isMessageType } from '../../model/app.ts';
import type { AnyEvent } from '../../model/messages.ts';
import type { Topic } from '../../model/topics/topic.ts';
import { NAME, NAME_RULE } from './names.ts';
import { schemaProblem } from './schemas/schema-check.ts';
import {
  copyClaims,
  pushersOf,
  REPLY_QUEUE_PREFIX,
  SUBSCRIPTIONS,
  SUBSCRIPTIONS_FUNCTION,
  subscriberIdOf,
  TOPICS_FUNCTION,
  topicPartitions,
  topicStream,
} from './stored.ts';
import { MAX_PUSH_SECONDS } from './subscriptions/subscription.ts';
import { topicLimits } from './topic.ts';

export const topicPlanner: Planner = {
  options: {
    topic: options<Topic, 'kind'>(
      {
        name: optional(text),
        partitions: number,
        schema: anything,
        on: listOf(is('an event or a pattern', (entry) => typeof entry === 'string' || isMessageType(entry))),
        where: optional(func),
        open: flag,
        keep: keepOption,
        ...functionOptions,
      },
      'kind',
    ),
  },
  parts: (app) => [
    ...declaredOfKind<Topic>(app, 'topic').map((declared, _, all) => planTopic(app, declared, all)),
    planSubscriptions(app),
    planArrivals(),
  ],
};

const nameOf = ({ id, definition }: Declared<Topic>): string => definition.name ?? id;

function planTopic(app: App, declared: Declared<Topic>, all: readonly Declared<Topic>[]): PlanPart {
  const { id, domain, file, definition } = declared;
  const name = nameOf(declared);
  const visible = app.messages.flatMap(({ type }) =>
    type.kind === 'event' && (type.domain === domain || type.shared) ? type : [],
  );
  const found = definition.on.map((entry) =>
    typeof entry === 'string' ? visible.filter((event) => matches(entry, event)) : [entry],
  );
  const on = distinct(found.flat());
  const problems = [
    ...settingProblems(declared, all),
    ...definition.on.flatMap((entry, index) =>
      found[index]?.length ? [] : `on: "${entry}" matches no event of ${domain}, and no shared one`,
    ),
  ].map((problem) => `${file}: ${problem}`);
  const nodes = [nodeFor(declared, on, [], name)];
  if (on.length === 0) return { nodes, problems };

  const homes = Object.fromEntries(streamsOf(on).map((stream) => [stream, 'item' as const]));
  const copying = functionFor(declared, 'features/topics/publishing/copy-handler', copyGrants(name));
  // A pattern imports no module, so the function also loads the files that declare the matching events.
  const sources = app.messages.filter(({ type }) => type.kind === 'event' && on.includes(type));
  const files = distinct([file, ...sources.map((message) => message.file)]);
  return {
    subscribers: [
      {
        id,
        domain,
        input: 'events',
        on: typesOf(on),
        homes,
        start: 'deploy',
        hearsQuiet: true,
        storesUnder: name,
      },
    ],
    functions: [{ ...copying, needsWholeWiring: true, files }],
    nodes,
    problems: [...problems, ...listeningProblems(declared, on)],
  };
}

function matches(pattern: string, { type, stream }: AnyEvent): boolean {
  const literals = pattern.split('*').map((literal) => literal.replace(/\W/g, '\\$&'));
  const expression = new RegExp(`^${literals.join('.*')}$`);
  return expression.test(type) || expression.test(`${stream}.${type}`);
}

function settingProblems(declared: Declared<Topic>, all: readonly Declared<Topic>[]): string[] {
  const { partitions: count, schema, on, open } = declared.definition;
  const name = nameOf(declared);
  const first = all.find((other) => nameOf(other) === name);
  return [
    !NAME.test(name) && `name: ${NAME_RULE}`,
    first !== declared && `topic ${name} is also declared in ${first?.file}`,
    !(Number.isInteger(count) && count >= 1 && count <= topicLimits.partitions) &&
      `partitions: must be a whole number from 1 to ${topicLimits.partitions}`,
    schema !== undefined && schemaProblem(schema),
    on.length === 0 && !open && 'nothing can reach this topic. Give it `on`, or `open: true`.',
  ].filter((problem) => typeof problem === 'string');
}

/** The grants for appending copies to a topic. The topic's name may end in `*`. */
function copyGrants(topic: string): Grants {
  const touched = [logGrant(topic), copyClaims(topic)];
  return { read: touched, write: touched };
}

function logGrant(topic: string): string {
  return topic.endsWith('*') ? `log#${topicStream(topic)}` : partitions.stream(topicStream(topic));
}

const platformSubscriber = { domain: 'platform', homes: {}, start: 'beginning', hearsQuiet: true } as const;

function planSubscriptions({ messages }: App): PlanPart {
  // The function upcasts what it pushes, so it loads the files that declare an event with a later version.
  const versioned = messages.filter(({ type }) => type.kind === 'event' && type.version > 1);
  const id = SUBSCRIPTIONS_FUNCTION;
  const any = subscriberIdOf('*');
  const progress = `progress#${any}`;
  return {
    subscribers: [{ ...platformSubscriber, id, input: 'events', on: ['*'] }],
    relayGrants: { read: [pushersOf('*')] },
    functions: [
      {
        id,
        handler: 'features/topics/subscriptions/handler',
        needsWholeWiring: true,
        // A slow webhook would hold up the other subscriptions of its batch.
        batchSize: 1,
        files: distinct(versioned.map(({ file }) => file)),
        description: 'Calls the webhooks of push subscriptions, and ends the leases of pull subscriptions',
        settings: { timeoutSeconds: MAX_PUSH_SECONDS + 5 },
        grants: {
          read: [SUBSCRIPTIONS, logGrant('*'), progress, `correction#${any}`],
          write: [progress, partitions.incidents(any)],
          delete: [progress],
          sealingKey: 'read',
        },
      },
    ],
  };
}

function planArrivals(): PlanPart {
  const id = TOPICS_FUNCTION;
  const { read = [], write = [] } = copyGrants('*');
  const queues = `${REPLY_QUEUE_PREFIX}*`;
  return {
    subscribers: [{ ...platformSubscriber, id, input: 'sends', on: [] }],
    functions: [
      {
        id,
        handler: 'features/topics/publishing/arrivals-handler',
        needsWholeWiring: true,
        files: [],
        description: 'Appends delayed events and replies to topics, and removes reply queues that have ended',
        settings: {},
        grants: {
          // A reply is kept in the progress of its command's handler, and any handler may have one.
          read: [...read, topicPartitions.temporary, 'progress#*'],
          // The jobs function deletes the blobs of a removed queue.
          write: [...write, 'blob#unused#*'],
          delete: [topicPartitions.temporary, logGrant(queues), copyClaims(queues)],
        },
      },
    ],
  };
}
