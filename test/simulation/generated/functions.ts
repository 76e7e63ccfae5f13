// What the author of a generated app would have written. The engine and the model both run these functions.

import {
  DAYS,
  type Data,
  type FoldDesign,
  type HandlerDesign,
  KEYS,
  type Message,
  type SubscriberDesign,
  type ViewDesign,
  type WorkflowDesign,
} from './design.ts';

export const HOUR_MS = 3_600_000;

export interface State {
  /** By log, so that a view across keys does not depend on the order between logs. */
  ids: Record<string, string[]>;
  boxes: Record<string, Data['box']>;
  refs: Record<string, true | undefined>;
  seatCount: number;
}

export interface Fold {
  readonly initial: State;
  evolve(state: State, event: { stream: string; key: string; data: Data }): State | null;
}

/** A simulation starts on the first day of 2030. */
export function startOf(day: number): number {
  return Date.UTC(2030, 0, 1 + day);
}

export function dueOn(day: number, seconds: number): string {
  return new Date(startOf(day) + seconds * 1000).toISOString();
}

export function dataOf(fields: Omit<Data, 'box'>): Data {
  return JSON.parse(JSON.stringify({ ...fields, box: { count: 0 } }));
}

export function otherKey(key: string): string {
  return KEYS.find((other) => other !== key) as string;
}

export function alwaysFails({ failure }: SubscriberDesign, { n }: Data): boolean {
  return failure?.n === n && failure.end !== 'retry';
}

/** What a person enters for an event that keeps failing. */
export function edited(data: Data): Data {
  return { ...data, n: 0 };
}

/** `state` is given for an aggregate, which records even a command that has no hops left. */
export function resultsOf(handler: HandlerDesign, cause: Data, isCommand: boolean, state?: State): Message[] {
  return handler.results.flatMap((result, index): Message[] => {
    const isRecord = state !== undefined && index === 0;
    if (!isRecord && (cause.hops === 0 || (result.parity ?? cause.n % 2) !== cause.n % 2)) return [];
    const { type, key = cause.key, add, tomorrow, delaySeconds, onRefusal } = result;
    const id = `${cause.id}/${handler.name}.${index}`;
    const isDated = tomorrow !== undefined && cause.day !== undefined && cause.day + 1 < DAYS;
    const day = isDated ? cause.day + 1 : cause.day;
    // An event and the command that it leads to count as one hop, so that the command's handler has results too.
    const hops = onRefusal && !isCommand ? cause.hops : Math.max(cause.hops - 1, 0);
    const common = {
      key,
      day,
      n: (cause.n + add) % 6,
      hops,
      workflow: isCommand ? cause.workflow : undefined,
    };
    return [
      {
        type,
        data: dataOf({ ...common, id, saw: isRecord ? state : undefined }),
        ...(isDated ? { deliverAt: dueOn(cause.day + 1, tomorrow) } : { delaySeconds }),
        onRefusal: onRefusal
          ? { type: onRefusal, data: dataOf({ ...common, id: `${id}!`, hops: 0 }) }
          : undefined,
      },
    ];
  });
}

/** Each call makes an `initial` of its own, so that nothing the engine does to one can reach the model. */
export function foldOf({ mutates, keepsData, unsets, resets }: FoldDesign, acrossKeys = false): Fold {
  const initial: State = { ids: {}, boxes: {}, refs: {}, seatCount: 0 };
  return {
    initial,
    evolve(given, { stream, key, data }) {
      if (resets && data.n % 3 === 0) {
        // Across keys, only a reset that changes nothing is the same in every order.
        if (acrossKeys && Object.keys(given.ids).length > 0) return given;
        return { initial, 'shallow copy of initial': { ...initial }, null: null }[resets];
      }
      const state = mutates ? given : structuredClone(given);
      const log = `${stream}/${key}`;
      state.ids[log] ??= [];
      state.ids[log].push(data.id);
      if (keepsData) {
        state.boxes[log] ??= data.box;
        state.boxes[log].count++;
      }
      if (unsets && !acrossKeys) {
        state.seatCount = Object.keys(state.refs).length;
        state.refs[`ref${data.n}`] = data.n % 2 === 0 ? true : undefined;
      }
      return state;
    },
  };
}

export function rowKeysOf({ acrossKeys }: ViewDesign, { key, n }: Data): string[] {
  if (!acrossKeys) return [key];
  return n === 5 ? [] : ['all', n % 2 === 0 ? 'even' : 'odd'];
}

export function stepData({ name }: WorkflowDesign, key: string, step: string, n: number, saw: unknown): Data {
  return dataOf({ id: `${name}-${key}-${step}`, key, n, hops: 1, saw });
}

/** The commands of a `send` or an `each`. */
export function commandsOf(workflow: WorkflowDesign, key: string, index: number, saw: unknown): Data[] {
  return workflow.steps[index].ns.map((n, item) => ({
    ...stepData(workflow, key, `step${index}.${item}`, n, saw),
    workflow: workflow.name,
  }));
}

/** Its `n` is 0, so it is always carried out. */
export function compensationOf(sent: Data, result: unknown): Data {
  return { ...sent, id: `${sent.id}-undo`, n: 0, saw: result };
}
