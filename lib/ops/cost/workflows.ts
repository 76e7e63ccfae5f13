import { sum } from '../../core/ports/index.ts';
import { everyStep } from '../../model/workflows/steps.ts';
import type { Workflow } from '../../model/workflows/workflow.ts';
import type { Usage } from './prices.ts';

/** What a workflow's options add to its cost. */
export interface WorkflowUsage {
  readonly perRun: Partial<Usage>;
  /** The types of command that its `each` steps send. */
  readonly fansOut: readonly string[];
  /** How many of its steps send nothing, so that the answer to their task is stored. */
  readonly storedAnswers: number;
}

/**
 * An update looks for a `cancelOn` event among the staged requests, in two lists of pointers, and in the listener's
 * registration and progress, the log and the buffer.
 */
const READS_PER_CANCEL_CHECK = 7;
/** A race reads each type's buffer, log and pointers, the staged requests, and the four shards of the wait index. */
const READS_PER_RACED_TYPE = 16;
/** A message that is outside its run's log gets a pointer. For a step with `key`, the pointer is then moved. */
const POINTER_WRITES = { ownKey: 1, anyKey: 3 };
/** The start event is buffered, and then a transaction of four items replaces the run. */
const STARTING_AGAIN = { readUnits: 6, writeUnits: 10 };

/** The mediator reads an item's reply twice, and its own run once. Posting the item rewrites the run, in a transaction. */
export const EACH_ITEM = { readUnits: 3, writeUnits: 2 };

export function workflowUsage({ versions, cancelOn = [], startAgain }: Workflow): WorkflowUsage {
  const steps = everyStep(versions[0].blocks);
  // One update begins a step, and another ends it.
  const updates = 2 * steps.length;
  const races = steps.flatMap((step) => (step.kind === 'wait' && step.isRace ? step : []));
  const raced = races.flatMap(({ types }) => types);
  const readUnits = updates * cancelOn.length * READS_PER_CANCEL_CHECK + raced.length * READS_PER_RACED_TYPE;
  // One message is taken to come for each race.
  const writeUnits = sum(races.map(({ key }) => POINTER_WRITES[key ? 'anyKey' : 'ownKey']));
  return {
    perRun: startAgain
      ? {
          readUnits: readUnits + updates + STARTING_AGAIN.readUnits,
          writeUnits: writeUnits + STARTING_AGAIN.writeUnits,
        }
      : { readUnits, writeUnits },
    storedAnswers: steps.filter(({ kind }) => !['send', 'each', 'publish'].includes(kind)).length,
    fansOut: steps.flatMap((step) => (step.kind === 'each' ? step.type.type : [])),
  };
}
