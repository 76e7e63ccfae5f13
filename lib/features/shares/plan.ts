import {
  appendGrants,
  appNameProblems,
  descriptionOption,
  eventList,
  listeningProblems,
  listOf,
  mergeGrants,
  nodeFor,
  options,
  type Planner,
  type PlanPart,
  type Shape,
  streamsOf,
  text,
  typesOf,
} from '../../core/planning/index.ts';
import { distinct, getOrCreate } from '../../core/ports/index.ts';
import { partitions } from '../../core/store/index.ts';
import { type App, type Declared, declaredOfKind } from '../../model/app.ts';
import type { Share } from '../../model/share.ts';
import { copierOf, FEEDS, feedStream, PROBES } from './stored.ts';

/** What a copier's function is told. Its files are the shares that name its reader. */
export interface CopierConfig {
  readonly reader: string;
  readonly types: readonly string[];
}

const eventsOrNone: Shape = (value, path) =>
  Array.isArray(value) && value.length === 0 ? [] : eventList(value, path);

export const sharePlanner: Planner = {
  options: {
    share: options<Share, 'kind'>(
      { events: eventsOrNone, with: listOf(text), description: descriptionOption },
      'kind',
    ),
  },
  parts: (app) => [
    ...declaredOfKind<Share>(app, 'share').map(planShare),
    ...[...sharesByReader(app)].map(([reader, shares]) => planFeed(reader, shares)),
  ],
};

/** A reader has one feed, however many files share with it. */
function sharesByReader(app: App): Map<string, Declared<Share>[]> {
  const found = new Map<string, Declared<Share>[]>();
  for (const declared of declaredOfKind<Share>(app, 'share'))
    for (const reader of distinct(declared.definition.with))
      getOrCreate(found, reader, () => []).push(declared);
  return found;
}

function planShare(declared: Declared<Share>): PlanPart {
  const { events, with: readers } = declared.definition;
  const problems = [
    ...(readers.length === 0 ? ['`with` is empty'] : []),
    ...readers.flatMap((reader) => appNameProblems('with', reader)),
    ...events.flatMap(({ remote }) =>
      remote ? `${remote.type} belongs to the app ${remote.app}, and only its owner can share it` : [],
    ),
  ];
  return {
    nodes: [nodeFor(declared, events, [])],
    problems: [
      ...problems.map((problem) => `${declared.file}: ${problem}`),
      ...(events.length > 0 ? listeningProblems(declared, events) : []),
    ],
  };
}

function planFeed(reader: string, shares: readonly Declared<Share>[]): PlanPart {
  const events = distinct(shares.flatMap(({ definition }) => definition.events));
  const grants = { read: [partitions.stream(feedStream(reader))] };
  if (events.length === 0) return { feeds: [{ reader, types: [], grants }] };
  const id = copierOf(reader);
  const types = typesOf(events).sort();
  const homes = Object.fromEntries(streamsOf(events).map((stream) => [stream, 'item' as const]));
  const config: CopierConfig = { reader, types };
  return {
    subscribers: [
      {
        id,
        domain: 'platform',
        input: 'events',
        on: types,
        homes,
        start: 'beginning',
        takesHistory: true,
        hearsQuiet: true,
      },
    ],
    functions: [
      {
        id,
        handler: 'features/shares/copy-handler',
        files: shares.map(({ file }) => file),
        description: `Copies the events that are shared with ${reader} to its feed`,
        settings: {},
        grants: mergeGrants(appendGrants([feedStream(reader)]), {
          read: [FEEDS],
          write: [PROBES],
          wakesReaders: [reader],
        }),
        config,
      },
    ],
    feeds: [{ reader, types, subscriber: id, grants }],
  };
}
