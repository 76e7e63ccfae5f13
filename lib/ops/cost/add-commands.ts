import type { Wiring } from '../../core/runtime/index.ts';
import { FREE_WAIT_MS } from '../../http/limits.ts';
import { addLimits } from './add-options.ts';
import { commandUsage } from './per-message.ts';
import { scaled, total } from './prices.ts';
import { STEP_COMMAND_INDEXES } from './runs.ts';
import { API, memoryGbOf, RELAY, senderOf, type Tally } from './tally.ts';
import { REPLY_MS } from './traffic.ts';
import { waitUsage } from './waiting.ts';
import { EACH_ITEM } from './workflows.ts';

/** Counts the commands of one type: first those that workflows send, and then the rest. */
export function addCommands(
  tally: Tally,
  type: string,
  { open, handler, stream }: Wiring['commands'][string],
  all: number,
): void {
  const { plan, traffic, runs, unbilled, add, commit, request, received, relayed, repeated, woken } = tally;
  const { batchSize, replyMs = REPLY_MS } = traffic;
  // If a command is alone in the relay's batch, a read shows that it has been handled, and it is not repeated.
  const repeatedCommand = batchSize === 1 ? { readUnits: 1 } : woken;
  const handled = total(received(handler), commandUsage(commit, stream !== undefined));
  addLimits(tally, handler, all);
  let rate = all;
  for (const [id, sent] of runs.commandsOf(type)) {
    const ofEach = traffic.workflows?.[id]?.fansOut.includes(type) ? EACH_ITEM : {};
    add(id, sent, commit, commit, STEP_COMMAND_INDEXES, woken, received(id), ofEach);
    add(handler, sent, handled, woken);
    add(RELAY, sent, relayed, repeatedCommand, repeated);
    rate -= sent;
  }
  if (open && stream !== undefined) {
    // The API decides it. The command, its reply and its events are one transaction.
    add(API, rate, request, scaled(commit, 4), { writeUnits: 3, readUnits: 2 });
    return;
  }
  add(handler, rate, handled);
  add(RELAY, rate, open ? relayed : {}, repeatedCommand);
  if (!open) {
    add(senderOf(plan, type), rate, woken);
    return;
  }
  // An inbox message is a new log, so it has an entry in the catalogue.
  add(API, rate, request, commit, { writeUnits: 1, queueRequests: 1 });
  add(API, rate, waitUsage(replyMs / 1000, memoryGbOf(plan, API)));
  unbilled.slots += (rate * Math.max(replyMs - FREE_WAIT_MS, 0)) / 1000;
}
