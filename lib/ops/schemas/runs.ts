// A run reads its input and the results of its earlier steps again at each step. Of these, only signals have versions.
import { isDeepStrictEqual } from 'node:util';
import { type JsonSchema, jsonSchemaOf } from '../../core/contracts/index.ts';
import { type App, declaredOfKind } from '../../model/app.ts';
import type { Schema } from '../../model/schema.ts';
import { everyStep, type Step } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import { narrowings } from './narrowing.ts';

/** The shapes of what runs store, by a name such as `Charge.result`. */
export type RunShapes = Record<string, JsonSchema>;

type Named = readonly [name: string, schema: Schema | undefined];

export function runShapesOf(app: App): RunShapes {
  const named = declaredOfKind<Workflow>(app, 'workflow').flatMap(({ definition }): Named[] => {
    const { name, start, input, versions } = definition;
    // The current steps come last, so that theirs is the shape of a name that several versions have.
    const steps = versions.toReversed().flatMap(({ blocks }) => everyStep(blocks));
    const results = steps.flatMap((step) => resultOf(name, step));
    return start ? results : [[`${name}.input`, input], ...results];
  });
  const shapes = named.map(([name, schema]) => [name, schema ? jsonSchemaOf(schema) : {}]);
  return JSON.parse(JSON.stringify(Object.fromEntries(shapes)));
}

function resultOf(workflow: string, step: Step): Named[] {
  if (step.kind === 'ask') return [[`${workflow}.${step.name}.answer`, step.answer]];
  // A signal's new version has a new name, because its upcaster converts what runs have stored.
  if (step.kind === 'wait')
    return step.types
      .filter(({ kind }) => kind === 'command')
      .map(({ type, version, schema }) => [`${type}.v${version}`, schema]);
  return 'type' in step && step.type.kind === 'command'
    ? [[`${step.type.type}.result`, step.type.result]]
    : [];
}

export function compareRunShapes(
  before: RunShapes = {},
  after: RunShapes = {},
): { problems: string[]; changes: string[] } {
  const locked = new Map(Object.entries(before));
  const problems: string[] = [];
  const changes: string[] = [];
  for (const [name, shape] of Object.entries(after)) {
    const earlier = locked.get(name);
    if (isDeepStrictEqual(earlier, shape)) continue;
    const broken = earlier ? narrowings(earlier, shape, name) : [];
    problems.push(...broken);
    if (broken.length === 0) changes.push(`${name} ${earlier ? 'has changed safely' : 'is new'}`);
  }
  return { problems, changes };
}
