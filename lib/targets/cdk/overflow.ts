import { CfnResource, NestedStack, type Stack } from 'aws-cdk-lib';
import { BatonError } from '../../model/errors.ts';

const STACK_RESOURCES = 500;

/** A function, its role with up to two policies, its queue, the queue's policy and the mapping. */
const WORKER_RESOURCES = 7;
const MACHINE_RESOURCES = 4;

/** The room that is left for the stack's deploy step, and for the resources that users add. */
const SPARE_RESOURCES = 20;

/**
 * The nested stacks that take the roles and the rules of a large domain. Roles and rules hold no data, so they can move as
 * the domain grows and shrinks. Queues and functions always stay in the domain's own stack.
 */
export interface Overflow {
  readonly roles: Stack;
  /** A domain without rules has none, because CloudFormation refuses an empty stack. */
  readonly rules?: Stack;
}

interface Counts {
  readonly workers: number;
  readonly rules: number;
  readonly machines: number;
}

/** Returns undefined if the domain fits in its own stack. */
export function overflowFor(stack: Stack, { workers, rules, machines }: Counts): Overflow | undefined {
  const most = workers * WORKER_RESOURCES + rules + machines * MACHINE_RESOURCES + SPARE_RESOURCES;
  if (most <= STACK_RESOURCES) return undefined;
  const nested = (id: string): Stack => new NestedStack(stack, id, { suppressTemplateIndentation: true });
  return { roles: nested('Roles'), rules: rules > 0 ? nested('Rules') : undefined };
}

/** Refuses a domain whose stack, or one that is nested in it, is past CloudFormation's limit. */
export function checkSize(domain: string, stack: Stack): void {
  const counts = new Map<Stack, number>();
  for (const resource of stack.node.findAll().filter(CfnResource.isCfnResource))
    counts.set(resource.stack, (counts.get(resource.stack) ?? 0) + 1);
  const count = Math.max(...counts.values());
  if (count <= STACK_RESOURCES) return;
  const message = `The domain ${domain} needs ${count} resources, past CloudFormation's limit of ${STACK_RESOURCES} in a stack. Put the new subscribers in another domain.`;
  throw new BatonError('wiring', message);
}
