import { Aspects } from 'aws-cdk-lib';
import {
  type CfnRole,
  type IPrincipal,
  ManagedPolicy,
  Policy,
  PolicyDocument,
  type PolicyStatement,
  Role,
} from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';

/**
 * IAM allows 10,240 characters in all of a role's inline policies together. Only half of that is used, because
 * CloudFormation creates a role's new policy before it deletes the old one.
 */
const INLINE_CHARACTERS = 5000;

/** IAM allows 6,144 characters in a managed policy. */
const MANAGED_CHARACTERS = 5800;

/** This is before CDK's own aspects, one of which splits a default policy that is too long. */
const EARLY = 100;

/**
 * A role that holds these statements itself, which saves a resource. If they and the grants that are added to the role
 * later do not fit, they go in managed policies.
 */
export function createRole(
  scope: Construct,
  id: string,
  assumedBy: IPrincipal,
  statements: readonly PolicyStatement[],
  path?: string,
): Role {
  const role = new Role(scope, id, { assumedBy, path });
  let isAttached = statements.length === 0;
  const visit = (): void => {
    if (isAttached) return;
    isAttached = true;
    attach(role, statements);
  };
  Aspects.of(role).add({ visit }, { priority: EARLY });
  return role;
}

function attach(role: Role, statements: readonly PolicyStatement[]): void {
  const added = role.node.children.filter((child) => child instanceof Policy).map(({ document }) => document);
  if (sizeOf([statements, added]) <= INLINE_CHARACTERS) {
    const policyDocument = new PolicyDocument({ statements: [...statements] });
    (role.node.defaultChild as CfnRole).policies = [{ policyName: 'Baton', policyDocument }];
    return;
  }
  const groups: PolicyStatement[][] = [];
  for (const statement of statements) {
    const group = groups.find((some) => sizeOf([...some, statement]) <= MANAGED_CHARACTERS);
    if (group) group.push(statement);
    else if (sizeOf(statement) <= MANAGED_CHARACTERS) groups.push([statement]);
    else role.addToPrincipalPolicy(statement);
  }
  for (const [index, group] of groups.entries())
    role.addManagedPolicy(new ManagedPolicy(role, `Grants${index + 1}`, { statements: group }));
}

/** An estimate, on the safe side: a token stands for a partition, a Region or an account, or else for a whole ARN. */
function sizeOf(statements: unknown): number {
  return JSON.stringify(statements).replace(/\$\{Token\[(AWS\.)?[^\]]*\]\}/g, (_, isPseudo) =>
    'x'.repeat(isPseudo ? 12 : 150),
  ).length;
}
