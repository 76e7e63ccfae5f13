import { existsSync, readFileSync } from 'node:fs';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { BatonError } from '../model/errors.ts';
import { apiUrlParameter } from '../targets/aws/naming.ts';
import type { Target } from './connection.ts';

/** A deploy leaves its API's address in a parameter. */
export async function stageUrl(target: Target & { readonly stage: string }): Promise<string> {
  const { stage, name = nameInCdkJson() ?? 'baton', profile, region } = target;
  const Name = apiUrlParameter({ prefix: `${name}-${stage}` });
  try {
    const { Parameter } = await new SSMClient({ profile, region }).send(new GetParameterCommand({ Name }));
    return Parameter?.Value as string;
  } catch (cause) {
    const { name: kind, message } = cause as Error;
    const reason =
      kind === 'ParameterNotFound' ? 'it is not deployed in this account and region' : message || kind;
    throw new BatonError('unreachable', `Stage ${name}-${stage} cannot be found (${Name}): ${reason}`, {
      cause,
    });
  }
}

function nameInCdkJson(): string | undefined {
  return existsSync('cdk.json') ? JSON.parse(readFileSync('cdk.json', 'utf8')).context?.name : undefined;
}
