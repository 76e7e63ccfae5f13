import type { RunStatus } from '../../features/workflows/runs/stored.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { BatonError } from '../../model/errors.ts';
import type { Outgoing } from '../../model/messages.ts';
import type { Processor } from '../../model/processor.ts';
import type { Projection } from '../../model/views/index.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import type { SpecOptions } from './bench.ts';
import { runAggregate, runProcessor, runProjection } from './handlers.ts';
import type { Verdict } from './verdict.ts';
import { type RunInput, runWorkflow, type WorkflowSpecOptions } from './workflow.ts';

/** One definition and what has happened to it. It never changes, so tests may share one. */
export interface Spec<State, Input = Outgoing> {
  given(...history: readonly Input[]): Spec<State, Input>;
  when(input: Input): Verdict<State>;
}

/** Given, when and then for one definition, with the engine's own validation of what goes in and comes out. */
export function spec<State>(aggregate: Aggregate<State>, options?: SpecOptions): Spec<State>;
export function spec(processor: Processor, options?: SpecOptions): Spec<undefined>;
export function spec<Value>(
  projection: Projection<Value>,
  options?: SpecOptions,
): Spec<Record<string, Value>>;
export function spec(workflow: Workflow, options?: WorkflowSpecOptions): Spec<RunStatus, RunInput>;
export function spec(
  definition: Aggregate | Processor | Projection | Workflow,
  options: SpecOptions = {},
): Spec<unknown> {
  const after = (history: readonly Outgoing[]): Spec<unknown> => ({
    given: (...more) => after([...history, ...more]),
    when(input) {
      switch (definition?.kind) {
        case 'aggregate':
          return runAggregate(definition, options, history, input);
        case 'processor':
          return runProcessor(definition, options, history, input);
        case 'projection':
          return runProjection(definition, options, [...history, input]);
        case 'workflow':
          return runWorkflow(definition, options, history, input);
        default:
          throw new BatonError(
            'no-definition',
            '`spec` takes an aggregate, a processor, a projection or a workflow',
          );
      }
    },
  });
  return after([]);
}
