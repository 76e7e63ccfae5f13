import {
  func,
  functionFor,
  handlerOptions,
  nodeFor,
  options,
  type Planner,
  type PlanPart,
  record,
  schema,
  text,
} from '../../core/planning/index.ts';
import { partitions, streams } from '../../core/store/index.ts';
import { type Declared, declaredOfKind } from '../../model/app.ts';
import type { Source } from '../../model/source.ts';
import { planProcessor } from '../processors/index.ts';
import { asProcessor } from './outside.ts';

/** EventBridge's default quota. */
const PATTERN_CHARACTERS = 2048;

const planSources: Planner['parts'] = (app) =>
  declaredOfKind<Source>(app, 'source').map((declared) => planSource(declared));

export const sourcePlanner: Planner = {
  options: {
    source: options<Source, 'kind'>(
      { bus: text, pattern: record, detail: schema, idOf: func, ...handlerOptions },
      'kind',
    ),
  },
  parts: planSources,
};

function planSource(declared: Declared<Source>): PlanPart {
  const { id, domain, definition } = declared;
  const { bus, pattern, emits } = definition;
  const part = planProcessor({ ...declared, definition: asProcessor(definition, domain) });
  const letters = { write: [partitions.stream(streams.inbox(id))] };
  const grants = (part.functions ?? []).map((fn) => fn.grants);
  return {
    ...part,
    functions: [
      {
        ...functionFor(declared, 'features/sources/handler', ...grants, letters),
        outsideRule: { bus, pattern },
      },
    ],
    nodes: [nodeFor(declared, [], emits)],
    problems: [...(part.problems ?? []), ...patternProblems(declared)],
  };
}

function patternProblems({ file, definition: { pattern } }: Declared<Source>): string[] {
  if (Object.keys(pattern).length === 0) return [`${file}: \`pattern\` is empty`];
  if ('detailType' in pattern) return [`${file}: pattern.detailType is spelled 'detail-type' in an event`];
  if (JSON.stringify(pattern).length > PATTERN_CHARACTERS)
    return [`${file}: \`pattern\` is past the limit of ${PATTERN_CHARACTERS} characters`];
  return bareValues(pattern, 'pattern').map((path) => `${file}: ${path} must be a list of what it may match`);
}

function bareValues(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return value.length > 0 ? [] : [path];
  if (typeof value !== 'object' || value === null) return [path];
  return Object.entries(value).flatMap(([name, field]) => bareValues(field, `${path}.${name}`));
}
