import type { CfnRule } from 'aws-cdk-lib/aws-events';
import { sharedListener } from '../../core/delivery/waking/merged-wakes.ts';
import { distinct } from '../../core/ports/distinct.ts';
import type { FunctionPlan } from '../../core/runtime/plan.ts';
import { subscribersIn } from '../../core/runtime/queues.ts';
import { isRebuildable } from '../../core/runtime/registry.ts';
import { digest } from '../../core/store/keys.ts';
import { passedField, RULE_PATHS, sourceOf } from '../aws/messages.ts';
import { nameOf } from '../aws/naming.ts';
import type { Stage } from './stage.ts';

/** EventBridge allows 2,048 characters in a pattern. The event types may use this many of them. */
const TYPES_CHARACTERS = 1850;

/** A rule that sends events from a bus to a function's queue. */
export interface RuleSpec {
  /** Unique among the function's rules. */
  readonly id: string;
  readonly bus: string;
  readonly pattern: object;
  readonly group: string;
  readonly input?: Pick<CfnRule.TargetProperty, 'inputPath' | 'inputTransformer'>;
}

export function rulesFor(stage: Stage, fn: FunctionPlan): RuleSpec[] {
  return [
    ...wakeRules(stage, fn),
    ...mergedRules(stage, fn),
    ...executionRules(stage, fn),
    ...outsideRules(fn),
  ];
}

/** A rule cannot move to another bus, so its id holds the bus. */
function outsideRules(fn: FunctionPlan): RuleSpec[] {
  const rule = fn.outsideRule;
  return rule ? [{ ...rule, id: `outside-${digest(rule.bus).slice(0, 8)}`, group: '$.id' }] : [];
}

/** These rules must match `listenersOf`, which the relay uses when it wakes queues itself. */
function wakeRules({ naming, plan: { wiring } }: Stage, fn: FunctionPlan): RuleSpec[] {
  if (wiring.fanOut === 'direct') return [];
  const subscribers = subscribersIn(wiring, fn.id).filter(({ input }) => input === 'events');
  const heard = distinct(subscribers.flatMap(({ on }) => on));
  const hearsQuiet = subscribers.some((subscriber) => subscriber.hearsQuiet);
  const domainOf = (type: string): string | undefined => wiring.events[type]?.domain;
  const readsMarks = subscribers.some((subscriber) => !isRebuildable(subscriber));
  const baton = {
    ...(!hearsQuiet && { quiet: [false] }),
    ...(readsMarks && { [passedField(fn.id)]: [{ exists: false }] }),
  };
  return distinct(heard.flatMap((type) => domainOf(type) ?? [])).flatMap((domain) =>
    inPatterns(heard.filter((type) => domainOf(type) === domain).sort()).map((types, index) => ({
      id: index === 0 ? `on-${domain}` : `on${index + 1}-${domain}`,
      bus: nameOf(naming, domain),
      pattern: {
        source: [sourceOf(domain)],
        'detail-type': types,
        ...(Object.keys(baton).length > 0 && { detail: { baton } }),
        ...(sharedListener(wiring, domain) === fn.id && {
          detail: { baton: { merged: [{ exists: false }] } },
        }),
      },
      group: RULE_PATHS.group,
      input: { inputPath: RULE_PATHS.message },
    })),
  );
}

/**
 * The rule for the wake-ups that the relay has merged. It names no types, because a deploy updates the relay first, and
 * the event that carries the wake-up may be of a type that the function's other rule does not have yet.
 */
function mergedRules({ naming, plan: { wiring } }: Stage, { id, domain = '' }: FunctionPlan): RuleSpec[] {
  if (wiring.fanOut === 'direct' || sharedListener(wiring, domain) !== id) return [];
  const pattern = { source: [sourceOf(domain)], detail: { baton: { merged: ['leads'] } } };
  const input = { inputPath: RULE_PATHS.merged };
  return [{ id: 'merged', bus: nameOf(naming, domain), pattern, group: RULE_PATHS.group, input }];
}

function inPatterns(types: readonly string[]): string[][] {
  const lists: string[][] = [];
  for (const type of types) {
    const last = lists.at(-1);
    if (last && JSON.stringify([...last, type]).length <= TYPES_CHARACTERS) last.push(type);
    else lists.push([type]);
  }
  return lists;
}

/** Tells a machine's watcher of each execution that ends in anything but success. */
function executionRules({ naming, plan }: Stage, fn: FunctionPlan): RuleSpec[] {
  return plan.machines
    .filter(({ watcher }) => watcher === fn.id)
    .map(({ id }) => ({
      id: `ended-${id}`,
      bus: 'default',
      pattern: {
        source: ['aws.states'],
        'detail-type': ['Step Functions Execution Status Change'],
        detail: {
          stateMachineArn: [naming.machineArn + nameOf(naming, id)],
          status: ['FAILED', 'TIMED_OUT', 'ABORTED'],
        },
      },
      group: 'executions',
      input: {
        inputTransformer: {
          inputPathsMap: { name: '$.detail.name', status: '$.detail.status' },
          inputTemplate: JSON.stringify({
            kind: 'execution-ended',
            machine: id,
            name: '<name>',
            status: '<status>',
          }),
        },
      },
    }));
}
