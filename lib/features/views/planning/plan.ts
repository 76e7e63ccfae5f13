import { batchList } from '../../../core/delivery/index.ts';
import {
  codeFingerprint,
  functionFor,
  jsonProblems,
  listeningProblems,
  mergeGrants,
  nodeFor,
  type Planner,
  type PlanPart,
  serviceGrants,
  streamsOf,
  typesOf,
} from '../../../core/planning/index.ts';
import { distinct, INDEX_COUNT } from '../../../core/ports/index.ts';
import { everythingUsed, type FunctionPlan, type Grants } from '../../../core/runtime/index.ts';
import { digest, partitions } from '../../../core/store/index.ts';
import { type App, type Declared, declaredOfKind } from '../../../model/app.ts';
import { withDefaults } from '../../../model/defaults.ts';
import { setsLambda } from '../../../model/subscriber.ts';
import type { ExternalProjection, Projection, Query } from '../../../model/views/index.ts';
import { progressOwnerOf, viewsOf } from '../stored.ts';
import { viewOptions } from './options.ts';
import { RESERVED_FIELDS } from './parameters.ts';

export type AnyProjection = Projection | ExternalProjection;

const NAME = /^[A-Za-z][A-Za-z0-9_-]{0,99}$/;

const HANDLER = 'features/views/handler';

/** Invocations that change the same rows make each other start over, so few run at once. */
const CROSS_KEY_CONCURRENCY = 4;

export function projectionsOf(app: App): Declared<AnyProjection>[] {
  return [
    ...declaredOfKind<Projection>(app, 'projection'),
    ...declaredOfKind<ExternalProjection>(app, 'external-projection'),
  ];
}

const planViews: Planner['parts'] = (app) => {
  const projections = projectionsOf(app);
  const queries = declaredOfKind<Query>(app, 'query');
  return [
    ...projections.map((declared) => planProjection(app, declared)),
    { functions: functionsOf(projections) },
    ...queries.map((declared) => planQuery(app, declared)),
    { viewGrants: { read: [partitions.registry, 'view#*'], lookup: true } },
    { problems: [...nameProblems(projections), ...nameProblems(queries)] },
  ];
};

export const viewPlanner: Planner = { options: viewOptions, parts: planViews };

function planProjection(app: App, declared: Declared<AnyProjection>): PlanPart {
  const { id, domain, file, definition } = declared;
  const { on, name } = definition;
  const location = definition.kind === 'projection' && !definition.key ? 'view' : 'item';
  const subscriber = {
    id,
    domain,
    input: 'events',
    on: typesOf(on),
    homes: Object.fromEntries(streamsOf(on).map((stream) => [stream, location] as const)),
    start: 'beginning',
    hearsQuiet: true,
    servedBy: sharedFunctionOf(declared),
    sharedProgress: isCrossKey(declared) ? { owner: progressOwnerOf(id) } : undefined,
    view: name,
    keyedBy: keyedBy(definition),
    batch: definition.kind === 'external-projection' ? definition.batch : undefined,
    fingerprint: codeFingerprint(app, declared),
  } as const;
  return {
    subscribers: [subscriber],
    ...(definition.kind === 'projection' && planReading({ ...declared, definition })),
    nodes: [{ ...nodeFor(declared, on, [], name), kind: 'projection' }],
    problems: [
      ...listeningProblems(declared, on),
      ...(definition.kind === 'projection' ? rowProblems(definition) : batchProblems(definition)).map(
        (text) => `${file}: ${text}`,
      ),
    ],
  };
}

function keyedBy(view: AnyProjection): string | undefined {
  const personal = typesOf(view.on.filter((type) => type.personal));
  if (view.kind !== 'projection' || !view.key || personal.length === 0) return undefined;
  return digest(view.name, String(view.key), String(view.evolve), ...personal.toSorted()).slice(0, 12);
}

function rowGrants({ id, definition }: Declared<Projection>): Grants {
  return { read: [partitions.registry, partitions.view(id, '*')], lookup: definition.indexes.length > 0 };
}

/** A request can wait until the view includes a log. That reads the log and the view's progress on it. */
function waitingGrants({ id, definition }: Declared<Projection>): Grants {
  const logs = streamsOf(definition.on).map(partitions.stream);
  const progress = [id, progressOwnerOf(id)].map((owner) => partitions.progress(owner, '*'));
  return { read: definition.key ? [...logs, ...progress] : logs };
}

/** What a function needs to answer requests for one view. */
export function servingGrants(declared: Declared<Projection>): Grants {
  return mergeGrants(rowGrants(declared), waitingGrants(declared));
}

function planReading(declared: Declared<Projection>): Pick<PlanPart, 'readable' | 'viewGrants'> {
  const { id, definition } = declared;
  const logs = streamsOf(definition.on).map(partitions.stream);
  // A handler's read of one key also reads the events that the view has yet to handle.
  const pending = definition.key ? [] : [...logs, partitions.corrections(id, '*')];
  return {
    readable: { declared, grants: mergeGrants(rowGrants(declared), { read: pending }) },
    viewGrants: waitingGrants(declared),
  };
}

/**
 * A domain's views share a function. An external projection has services and secrets that no other code should get,
 * and a view with `lambda` has asked for settings of its own, so each of those has a function to itself.
 */
function sharedFunctionOf({ domain, definition }: Declared<AnyProjection>): string | undefined {
  const isApart = definition.kind === 'external-projection' || setsLambda(definition);
  return isApart ? undefined : viewsOf(domain);
}

function functionsOf(projections: readonly Declared<AnyProjection>[]): FunctionPlan[] {
  const apart = projections.filter((declared) => !sharedFunctionOf(declared));
  const sharing = projections.filter(sharedFunctionOf);
  return [
    ...apart.map(ownFunction),
    ...distinct(sharing.map(({ domain }) => domain)).map((domain) => {
      const views = sharing.filter((declared) => declared.domain === domain);
      const description = `Keeps the views of ${domain}`;
      return keeping(views, { id: viewsOf(domain), domain, description, settings: {}, grants: {} });
    }),
  ];
}

function ownFunction(declared: Declared<AnyProjection>): FunctionPlan {
  const { id, definition } = declared;
  if (definition.kind === 'projection') return keeping([declared], functionFor(declared, HANDLER));
  const rows = { write: [partitions.view(id, '*')] };
  const list = definition.batch ? [batchList(id)] : [];
  const gathering = { read: list, write: list, delete: list };
  return functionFor(
    declared,
    'features/views/external-handler',
    rows,
    gathering,
    serviceGrants(definition.uses),
  );
}

function keeping(
  views: readonly Declared<AnyProjection>[],
  fn: Omit<FunctionPlan, 'handler' | 'files'>,
): FunctionPlan {
  const rows = views.map(({ id }) => partitions.view(id, '*'));
  return {
    ...fn,
    handler: HANDLER,
    files: views.map(({ file }) => file),
    config: views.map(({ id }) => id),
    settings: views.some(isCrossKey)
      ? withDefaults({ concurrency: CROSS_KEY_CONCURRENCY }, fn.settings)
      : fn.settings,
    grants: mergeGrants(fn.grants, { read: rows, write: rows }),
  };
}

function isCrossKey({ definition }: Declared<AnyProjection>): boolean {
  return definition.kind === 'projection' && definition.key !== undefined;
}

/** A batch is one call for the events of many tenants. */
function batchProblems({ batch, uses }: ExternalProjection): string[] {
  return (batch ? everythingUsed(uses) : [])
    .filter((used) => 'throttle' in used && used.throttle?.by !== undefined)
    .map(({ name }) => `\`batch\` cannot go with \`by\` in the throttle of the service ${name}`);
}

function rowProblems({ on, key, indexes, initial }: Projection): string[] {
  const streams = streamsOf(on);
  const problems = jsonProblems(initial, 'initial');
  if (!key && streams.length > 1)
    problems.push(`its events are in the streams ${streams.join(' and ')}, so it needs a \`key\` function`);
  if (indexes.length > INDEX_COUNT)
    problems.push(`${indexes.length} indexes is past the limit of ${INDEX_COUNT}`);
  for (const [number, { by = [], sort, as }] of indexes.entries()) {
    const fields = sort === undefined ? by : [...by, sort];
    const reserved = fields.find((field) => RESERVED_FIELDS.includes(field) || field.includes('.'));
    if (fields.length === 0) problems.push(`indexes[${number}] needs \`by\` or \`sort\``);
    if (sort !== undefined && !as) problems.push(`indexes[${number}] needs \`as\`: number, text or time`);
    if (reserved)
      problems.push(
        `indexes[${number}]: a field cannot have a dot or be named ${RESERVED_FIELDS.join(', ')}`,
      );
  }
  return problems;
}

/** A query has no function: it runs in the API's read-only function, or in the handler that asks it. */
function planQuery(app: App, declared: Declared<Query>): PlanPart {
  const { file, definition } = declared;
  const others = Object.entries(definition.reads).filter(([, { kind }]) => kind !== 'projection');
  const views = declaredOfKind<Projection>(app, 'projection').filter((view) =>
    Object.values(definition.reads).includes(view.definition),
  );
  return {
    readable: { declared, grants: mergeGrants(...views.map(rowGrants)), shared: definition.shared },
    reader: { declared, reads: definition.reads },
    nodes: [nodeFor(declared, [], [], definition.name)],
    problems: [...others.map(([name]) => `${file}: reads.${name} is no view, and a query reads only views`)],
  };
}

function nameProblems(all: readonly Declared<AnyProjection | Query>[]): string[] {
  return all.flatMap(({ file, definition: { name } }, index) => {
    if (!NAME.test(name ?? ''))
      return `${file}: its name "${name}" must be up to 100 letters, digits, hyphens and underscores`;
    const twin = all.slice(0, index).find((other) => other.definition.name === name);
    return twin ? `${file}: the name ${name} is already used by ${twin.file}` : [];
  });
}
