import { runSimulation } from '@cloud-copilot/iam-simulate';
import type { Permission } from './actions.ts';
import type { Json } from './gateway.ts';
import { ACCOUNT } from './moto.ts';

/** The policies of the templates, as iam-simulate evaluates them. */
export interface Iam {
  /** To roles, queues or buckets, by their ARNs. The returned function takes it off again. */
  attach(holders: readonly string[], policy: Json): () => void;
  /** Why a role's ARN, or a service such as `events.amazonaws.com`, may not. Undefined if it may. */
  refusal(principal: string, permissions: readonly Permission[]): Promise<string | undefined>;
}

export function roleArn(name: string): string {
  return `arn:aws:iam::${ACCOUNT}:role/${name}`;
}

export function createIam(): Iam {
  const attachments = new Set<{ holders: readonly string[]; policy: Json }>();
  const policiesOf = (holder: string): Json[] =>
    [...attachments].flatMap(({ holders, policy }) => (holders.includes(holder) ? policy : []));
  const decisions = new Map<string, Promise<boolean>>();

  async function simulate(principal: string, { action, resource, context }: Permission): Promise<boolean> {
    const result = await runSimulation(
      {
        request: {
          principal,
          action,
          resource: { resource, accountId: ACCOUNT },
          contextVariables: { 'aws:SecureTransport': 'true', 'aws:SourceAccount': ACCOUNT, ...context },
        },
        identityPolicies: policiesOf(principal).map((policy, n) => ({ name: `${n}`, policy })),
        resourcePolicy: policiesOf(resource.split('/')[0] as string)[0],
        serviceControlPolicies: [],
        resourceControlPolicies: [],
      },
      {},
    );
    if (result.resultType === 'error') throw new Error(`${action}: ${JSON.stringify(result.errors)}`);
    return result.overallResult === 'Allowed';
  }

  return {
    attach(holders, policy) {
      const attachment = { holders, policy };
      attachments.add(attachment);
      decisions.clear();
      return () => {
        attachments.delete(attachment);
        decisions.clear();
      };
    },
    async refusal(principal, permissions) {
      for (const permission of permissions) {
        const question = JSON.stringify([principal, permission]);
        if (!decisions.has(question)) decisions.set(question, simulate(principal, permission));
        if (await decisions.get(question)) continue;
        const { action, resource, context } = permission;
        return `may not ${action} on ${resource}${context ? ` with ${JSON.stringify(context)}` : ''}`;
      }
      return undefined;
    },
  };
}
