import { existsSync, readFileSync } from 'node:fs';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { required } from '../core/ports/required.ts';
import { BatonError } from '../model/errors.ts';
import { apiUrlParameter } from '../targets/aws/naming.ts';
import type { Target } from './connection.ts';

/** Reads the address of a stage's API from the SSM parameter that the deploy wrote. */
export async function stageUrl(target: Target & { readonly stage: string }): Promise<string> {
  const { stage, name = nameInCdkJson() ?? 'baton', profile, region } = target;
  const Name = apiUrlParameter({ prefix: `${name}-${stage}` });
  try {
    const { Parameter } = await new SSMClient({ profile, region }).send(new GetParameterCommand({ Name }));
    return required(Parameter?.Value, "the parameter's value");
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
