import {
  func,
  functionFor,
  handlerOptions,
  options,
  type Planner,
  type PlanPart,
  record,
  schema,
  text,
} from '../../core/planning/index.ts';
import { type Declared, declaredOfKind } from '../../model/app.ts';
import type { Source } from '../../model/source.ts';
import { planInboxProcessor } from '../processors/index.ts';
import { asProcessor } from './outside.ts';

/** EventBridge's default quota. */
const PATTERN_CHARACTERS = 2048;

export const sourcePlanner: Planner = {
  options: {
    source: options<Source, 'kind'>(
      { bus: text, pattern: record, detail: schema, idOf: func, ...handlerOptions },
      'kind',
    ),
  },
  parts: (app) => declaredOfKind<Source>(app, 'source').map(planSource),
};

function planSource(declared: Declared<Source>): PlanPart {
  const { domain, definition } = declared;
  const { bus, pattern } = definition;
  const { handler, description } = functionFor(declared, 'features/sources/handler');
  const own = { handler, description, outsideRule: { bus, pattern } };
  return planInboxProcessor(declared, asProcessor(definition, domain), own, patternProblems(pattern));
}

function patternProblems(pattern: Source['pattern']): string[] {
  if (Object.keys(pattern).length === 0) return ['`pattern` is empty'];
  if ('detailType' in pattern) return ["pattern.detailType is spelled 'detail-type' in an event"];
  if (JSON.stringify(pattern).length > PATTERN_CHARACTERS)
    return [`\`pattern\` is past the limit of ${PATTERN_CHARACTERS} characters`];
  return bareValues(pattern, 'pattern').map((path) => `${path} must be a list of what it may match`);
}

function bareValues(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return value.length > 0 ? [] : [path];
  if (typeof value !== 'object' || value === null) return [path];
  return Object.entries(value).flatMap(([name, field]) => bareValues(field, `${path}.${name}`));
}
