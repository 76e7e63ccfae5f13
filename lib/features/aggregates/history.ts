import { address, byType } from '../../core/contracts/index.ts';
import { forSender, type Reply } from '../../core/delivery/index.ts';
import {
  awaitLastCommit,
  type OutboxMessage,
  readEvent,
  sendEnvelope,
  sequenceBefore,
} from '../../core/log/index.ts';
import { failureOf, isUnavailable } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import type { LogId } from '../../core/store/index.ts';
import type { Aggregate } from '../../model/aggregate.ts';
import { BatonError, hasBrand, notFound } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { decider, isOwnEvent, tentative } from './decide.ts';
import { type Instance, latestInstance, loadInstance } from './state.ts';

/** A point in a log. With neither field, it is the log's end. */
export interface LogPoint {
  readonly sequence?: number;
  /** Epoch milliseconds. Events of this very time are included. */
  readonly at?: number;
}

export interface PastState extends LogId {
  /** The sequence of the last event that the state includes. */
  readonly sequence: number;
  readonly time: string | null;
  readonly state: unknown;
}

export interface WhatIfResult {
  readonly sequence: number;
  readonly state: unknown;
  readonly decisions: readonly (Reply & {
    readonly events: readonly Envelope[];
    /** The messages that would go to other logs and handlers. Their effects are not computed. */
    readonly sends: readonly Pick<OutboxMessage, 'kind' | 'type' | 'data'>[];
  })[];
}

async function instanceAt(
  runtime: Runtime,
  aggregate: Aggregate,
  log: LogId,
  { sequence: wanted, at }: LogPoint,
): Promise<Instance> {
  if (wanted === undefined && at === undefined) return latestInstance(runtime, aggregate, log.key);
  await awaitLastCommit(runtime, log);
  const sequence = at === undefined ? wanted : await sequenceBefore(runtime, log, at + 1);
  const instance = await loadInstance(runtime, aggregate, log.key, { sequence });
  const reached = instance.head?.sequence ?? 0;
  if (reached >= (sequence ?? 0)) return instance;
  throw notFound('beyond-the-end', `sequence: is ${sequence}, but the log ends at ${reached}`);
}

export async function stateAt(
  runtime: Runtime,
  aggregate: Aggregate,
  key: string,
  point: LogPoint = {},
): Promise<PastState> {
  const log = { stream: aggregate.stream, key };
  const { state, head } = await instanceAt(runtime, aggregate, log, point);
  const sequence = head?.sequence ?? 0;
  const last = sequence > 0 ? await readEvent(runtime, log, sequence) : undefined;
  return { ...log, sequence, time: last?.envelope.time ?? null, state: JSON.parse(state) };
}

/** The state after commands that are decided, one after another, and not stored. */
export async function whatIf(
  runtime: Runtime,
  aggregate: Aggregate,
  key: string,
  commands: readonly { readonly type: string; readonly data?: unknown }[],
  point: LogPoint = {},
): Promise<WhatIfResult> {
  const log = { stream: aggregate.stream, key };
  const types = byType(aggregate.on);
  const context = { wiring: runtime.wiring, now: runtime.clock.now() };
  const entries = commands.map(({ type: name, data }, index): OutboxMessage => {
    const path = `commands[${index}].`;
    const type = types.get(name);
    if (!type) throw new BatonError('unknown-command', `${path}type: is not a command of ${log.stream}`);
    const provenance = { source: 'what-if', hops: 0 };
    return { ...address(context, type, { data, key }, { provenance, path }), awaited: true };
  });

  const decide = decider(runtime, aggregate).begin();
  let decided = tentative(runtime, log, await instanceAt(runtime, aggregate, log, point));
  const decisions: WhatIfResult['decisions'][number][] = [];
  for (const [index, entry] of entries.entries()) {
    const { commit } = decided;
    const envelope = sendEnvelope(commit, entry, index);
    const delivery = { position: index + 1, slot: commit.slot, entry, envelope };
    const { next, reply, events, sends } = await decide(decided, delivery).catch((cause) => {
      if (isUnavailable(cause) || hasBrand(cause, 'not-ready')) throw cause;
      const message = `commands[${index}]: would fail: ${failureOf(cause).message}`;
      throw new BatonError('decision-failed', message, { cause, status: 422 });
    });
    const others = sends.filter((send) => !isOwnEvent(commit, send));
    decisions.push({
      ...forSender(reply),
      events,
      sends: others.map(({ kind, type, data }) => ({ kind, type, data })),
    });
    decided = next;
  }
  return { sequence: decided.commit.sequence, state: JSON.parse(decided.state), decisions };
}
