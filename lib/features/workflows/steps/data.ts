import { opened, parse, synchronous } from '../../../core/contracts/index.ts';
import { hasPlaceholder } from '../../../core/erasure/index.ts';
import { required } from '../../../core/ports/index.ts';
import { recordOf } from '../../../core/store/index.ts';
import type { MessageType } from '../../../model/messages.ts';
import type { Schema } from '../../../model/schema.ts';
import { declaredName } from '../../../model/share.ts';
import type { Collected } from '../../../model/workflows/flow.ts';
import { everyStep, type FromRun, type RunData, type Step } from '../../../model/workflows/steps.ts';
import type { Graph } from '../machine/graph.ts';
import { keyIn } from '../runs/names.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { Run } from '../runs/stored.ts';
import type { OpenStep, StepRecord, Versioned } from '../runs/stored-steps.ts';
import type { Task } from '../runs/stored-tasks.ts';
import { type RunUpdate, readDataItems } from '../runs/update.ts';
import { guardedPairs } from './pairing.ts';
import { guarded } from './placeholders.ts';
import { joinResults } from './results.ts';

/**
 * Reads what the workflow's functions are given, including the results of steps that ended in this update. `loop` is
 * the `repeat` that they see.
 */
export async function readRunData(
  update: RunUpdate,
  graph: Graph,
  loop: string | undefined,
): Promise<RunData> {
  const { runtime, workflow, run } = update;
  const before = loop === undefined ? undefined : run.previous?.[loop];
  const [current, earlier] = [stepsWith(graph, run.results), stepsWith(graph, before ?? {})];
  const steps = [...current, ...earlier];
  const keys = [keyIn(run, 'input'), ...steps.map(({ number }) => keyIn(run, 'step', number))];
  const items = await readDataItems(update, keys);
  const values = await Promise.all(
    items.map(async (item) => (await recordOf<Versioned>(runtime, item)).value),
  );
  const input = required(values[0], 'the input of a run');
  const results: Property[] = [];
  for (const [index, { step }] of steps.entries()) {
    const record = stepRecordOf(items[index + 1]);
    results.push([step.name, await propertyFor(update, step, record, values[index + 1])]);
  }
  const callers = current.flatMap(({ step }, index) => {
    const caller = values[index + 1]?.caller;
    return caller ? [[step.name, caller]] : [];
  });
  const data = {
    ...(callers.length > 0 && { callers: Object.fromEntries(callers) }),
    ...(loop !== undefined && {
      round: (run.rounds[loop] ?? 0) + 1,
      previous: before && withProperties({}, results.slice(current.length)),
    }),
  };
  const given = workflow.start
    ? dataOf(workflow.start, input)
    : parseErased(
        workflow.input,
        input.data,
        'input',
        Boolean(run.placeholders?.input ?? run.accepted?.input),
      );
  // A step may be named `callers`, `round` or `previous`, and then its result takes that place.
  const whole = withProperties(data, [
    ...results.slice(0, current.length),
    ['key', plain(run.key)],
    ['input', guarded(update, keyIn(run, 'input'), "the run's input", { value: given, stored: input.data })],
  ]);
  const all = guardedPairs(update, whole);
  if (results.some(([, { get }]) => get) || Object.keys({ ...run.placeholders, ...run.accepted }).length > 0)
    withUnread.add(all);
  return all;
}

type Property = readonly [name: string, descriptor: PropertyDescriptor];

const withUnread = new WeakSet<RunData>();

/** Whether every result in the data has been read and has no placeholder, so that another update can use it. */
export function isWhole(data: RunData): boolean {
  return !withUnread.has(data);
}

function withProperties(object: RunData, properties: readonly Property[]): RunData {
  return Object.defineProperties(object, Object.fromEntries(properties));
}

function plain(value: unknown): PropertyDescriptor {
  return { value, enumerable: true, writable: true, configurable: true };
}

/**
 * The results of a large `each` are read only if a function asks for them. A function cannot wait for that, so it is
 * interrupted, and the update is prepared again.
 */
async function propertyFor(
  update: RunUpdate,
  step: Step,
  { number, refusal, type }: StepRecord,
  value: Versioned | undefined,
): Promise<PropertyDescriptor> {
  const property = (result: unknown, stored: unknown): PropertyDescriptor =>
    resultProperty(update, step.name, number, { value: result, stored });
  if (refusal) return property(refusal, refusal);
  if (!value?.pages) return property(value && resultOf(step, value, type), value?.data);
  const { needed } = update;
  if (needed && !needed.has(number)) {
    const get = (): never => {
      needed.add(number);
      update.isInterrupted = true;
      throw new Error(`The results of step ${step.name} have yet to be read`);
    };
    return { get, enumerable: true, configurable: true };
  }
  const joined = await joinResults(update, number, value.pages);
  const collects = step.kind === 'each' && step.onRefusal === 'collect';
  const data = collects ? joined : joined.results;
  return property(resultOf(step, { data }, type), data);
}

export function resultProperty(
  update: RunUpdate,
  name: string,
  number: number,
  result: { value: unknown; stored: unknown },
): PropertyDescriptor {
  return guarded(update, keyIn(update.run, 'step', number), `the result of step ${name}`, result);
}

/** Names what a process keeps for an open step. The name changes when the run's data may have. */
export function nameInProcess({ run }: RunUpdate, { record }: OpenStep): string {
  return `${run.execution} ${run.erasures} ${record.number}`;
}

function stepsWith({ blocks }: Graph, results: Run['results']): { step: Step; number?: number }[] {
  return everyStep(blocks).flatMap((step) =>
    step.name in results ? { step, number: results[step.name] } : [],
  );
}

function resultOf(step: Step, value: Versioned, type: string | undefined): unknown {
  switch (step.kind) {
    case 'send':
      return replyOf(step.type, value.data);
    case 'each': {
      if (step.onRefusal !== 'collect')
        return (value.data as unknown[]).map((result) => replyOf(step.type, result));
      const { results, refusals } = value.data as Collected<unknown>;
      const refused = new Set(refusals.map(({ index }) => index));
      return {
        results: results.map((result, index) => (refused.has(index) ? null : replyOf(step.type, result))),
        refusals,
      };
    }
    case 'wait': {
      const taken = required(
        step.types.find((one) => one.type === type),
        `the type that step ${step.name} took`,
      );
      const data = dataOf(taken, value);
      return step.isRace ? { type: declaredName(taken), data } : data;
    }
    case 'ask': {
      const { answer, by, caller } = value.data as Pick<Task, 'answer' | 'by' | 'caller'>;
      return {
        answer: parseErased(step.answer, answer, `${step.name}.answer`),
        by,
        ...(caller && { caller }),
      };
    }
    default:
      return value.data;
  }
}

export function dataOf(type: MessageType, { version = 1, data }: Versioned): unknown {
  return opened(type, { version, data }, `${type.type}.data`).data;
}

export function replyOf(type: MessageType, result: unknown): unknown {
  const schema = type.kind === 'command' && type.result;
  // An erasure leaves null of a reply, unless the command has `eraseResult`.
  const isErased = result === null && type.personal !== undefined;
  return schema && !isErased ? parseErased(schema, result, `${type.type}.result`) : result;
}

/** An erasure removes a value even if the schema accepts no placeholder for it, and the run goes on all the same. */
function parseErased(schema: Schema, value: unknown, path: string, isErased = false): unknown {
  try {
    return parse(schema, value, path);
  } catch (error) {
    if (isErased || hasPlaceholder(value)) return value;
    throw error;
  }
}

/** Resolves an option that is either a value or a function of the run. */
export function evaluate<T extends string | number | Date>(option: T | FromRun<T>, data: RunData): T {
  return typeof option === 'function'
    ? synchronous(option(data), "a step's functions cannot be async")
    : option;
}
