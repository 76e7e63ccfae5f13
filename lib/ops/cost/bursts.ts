import type { Plan } from '../../core/runtime/index.ts';

/**
 * Lambda polls the stream four times a second, and a processor answers an event in about 50 ms. So an event that a
 * processor adds to the log that it reads usually reaches the relay with an earlier one, and shares its work.
 */
export const ALONE = 1 / 3;

/** A workflow's steps are about 200 ms apart, and the events of parallel steps come together. */
const ALONE_IN_RUN = 0.6;

/**
 * Gives how often in a second the events of `type` cause work for a reader that takes a log's events together, as the
 * relay and views do. `heard` is every type that this reader takes.
 */
export type BurstsOf = (type: string, heard: readonly string[]) => number;

/** `ofRuns` gives the events that workflows' commands cause. */
export function bursts(
  { nodes, wiring: { events, subscribers } }: Plan,
  perSecond: Readonly<Record<string, number>>,
  ofRuns: (type: string) => number,
): BurstsOf {
  const rateOf = (type: string): number => perSecond[type] ?? 0;
  const streamOf = (type: string): string => events[type]?.stream ?? '';
  const sum = (types: readonly string[], of: typeof rateOf): number =>
    types.reduce((all, type) => all + of(type), 0);
  const follows = (type: string): boolean =>
    !events[type]?.open &&
    nodes.some(({ id, emits }) => emits.includes(type) && subscribers[id]?.homes[streamOf(type)] === 'log');
  const leading = (type: string): number =>
    follows(type) ? ofRuns(type) * ALONE_IN_RUN : rateOf(type) - ofRuns(type) * (1 - ALONE_IN_RUN);
  const alone = (type: string): number =>
    leading(type) + (follows(type) ? (rateOf(type) - ofRuns(type)) * ALONE : 0);

  return (type, heard) => {
    const inStream = (other: string): boolean => streamOf(other) === streamOf(type);
    const own = heard.filter(inStream);
    // A reader that takes only the later events of a burst still works once for each burst.
    const least = Math.min(sum(own, rateOf), sum(Object.keys(events).filter(inStream), leading) || Infinity);
    return alone(type) && alone(type) * Math.max(1, least / sum(own, alone));
  };
}
