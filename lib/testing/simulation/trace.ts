import type { Progress } from '../../core/log/progress.ts';
import { type Effects, type Logged, nameOf } from './history.ts';
import type { Process } from './process.ts';
import type { Subject, World } from './world.ts';

const SHORT_TRACE_LINES = 25;

export interface TraceLine extends Subject {
  /** The simulated time since the start of the run. */
  readonly ms: number;
  readonly who: string;
  readonly what: string;
}

export function textOf({ ms, who, what }: TraceLine): string {
  return `${(ms / 1000).toFixed(3).padStart(10)} s  ${who} ${what}`;
}

/**
 * The last lines about a subject: what happened to its log, and to the processes of its function that worked on that
 * log.
 */
export function shortTrace(lines: readonly TraceLine[], { fn, log }: Subject): TraceLine[] {
  const isAbout = (line: TraceLine): boolean =>
    (log === undefined || line.log === log) && (fn === undefined || (line.fn ?? fn) === fn);
  const involved = new Set(lines.filter((line) => isAbout(line) && line.fn).map(({ who }) => who));
  return lines
    .filter((line) => isAbout(line) || (line.log === undefined && involved.has(line.who)))
    .slice(-SHORT_TRACE_LINES);
}

export function labelOf({ log, entry, envelope, position }: Logged): string {
  return entry.to ? `${entry.type} for ${envelope.key}` : `${entry.type} (${nameOf(log)} #${position})`;
}

export function traceEffects({ trace }: World, { name }: Process, { commits, moves }: Effects): void {
  for (const { commit, events, sends } of commits) {
    const labels = [...events, ...sends].map(labelOf);
    if (labels.length > 0) trace(name, `stores ${labels.join(', ')}`, { log: nameOf(commit.log) });
  }
  for (const { cursor, to } of moves) {
    const branch = cursor.branch ? ` (branch ${cursor.branch})` : '';
    const subject = { fn: cursor.subscriber, log: nameOf(cursor) };
    trace(name, `saves position ${to.position} in ${nameOf(cursor)}${branch}${deliveryStateOf(to)}`, subject);
  }
}

function deliveryStateOf({ deliveryState: { state, error } }: Progress): string {
  const because = error && state !== 'running' ? ` after "${error.message}"` : '';
  return state ? `: ${state}${because}` : '';
}
