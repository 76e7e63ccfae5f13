import type { Plan } from '../../core/runtime/index.ts';
import { addCommands } from './add-commands.ts';
import { addEvents } from './add-events.ts';
import { addLinks } from './add-links.ts';
import { addRuns } from './add-runs.ts';
import { total, type Usage } from './prices.ts';
import { API, memoryGbOf, newTally, type Unbilled } from './tally.ts';
import type { Traffic } from './traffic.ts';
import { LONG_POLL_SECONDS, waitUsage } from './waiting.ts';

/** What is used in a second, in all and by each function. A view's rows count under its own id. */
export interface Estimate {
  readonly usage: Usage;
  readonly byFunction: ReadonlyMap<string, Usage>;
  readonly unbilled: Readonly<Unbilled>;
}

/**
 * Counts what the engine does for each message. It assumes that a batch's messages have different keys, and that every
 * handler emits.
 */
export function estimate(plan: Plan, traffic: Traffic): Estimate {
  const tally = newTally(plan, traffic);
  const { byFunction, unbilled, add, request } = tally;
  const { events, commands } = plan.wiring;
  const { longPolls = 0 } = traffic;
  unbilled.slots += longPolls;
  add(API, traffic.newKeysPerSecond, { writeUnits: 1 });
  add(API, longPolls / LONG_POLL_SECONDS, request, waitUsage(LONG_POLL_SECONDS, memoryGbOf(plan, API)));
  for (const [type, rate] of Object.entries(traffic.perSecond)) {
    for (const machine of plan.machines)
      if (traffic.starts?.[machine.watcher] === type) addRuns(tally, machine, rate);
    const [command, event] = [commands[type], events[type]];
    if (command) addCommands(tally, type, command, rate);
    if (event) addEvents(tally, type, event, rate);
  }
  addLinks(tally);
  return { usage: total(...byFunction.values()), byFunction, unbilled };
}
