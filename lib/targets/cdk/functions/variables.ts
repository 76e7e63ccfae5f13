import { Stack } from 'aws-cdk-lib';
import { CfnFunction, type Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';

/** Lambda measures a function's variables as one JSON object. */
const MAX_BYTES = 4096;

/** Stand-ins for what only the deploy knows. Each is as long as its longest value outside China and GovCloud. */
const PSEUDO: Readonly<Record<string, string>> = {
  'AWS::AccountId': '123456789012',
  'AWS::Partition': 'aws',
  'AWS::Region': 'ap-southeast-1',
  'AWS::URLSuffix': 'amazonaws.com',
};

/** Reports a function whose environment variables are more than Lambda takes. It quotes no value. */
export function variableProblems(fn: LambdaFunction): string[] {
  const resource = fn.node.defaultChild;
  if (!(resource instanceof CfnFunction)) return [];
  const variables = Object.entries(Stack.of(fn).resolve(resource.environment)?.variables ?? {}).map(
    ([name, value]) => [name, textOf(value)] as const,
  );
  const bytes = Buffer.byteLength(JSON.stringify(Object.fromEntries(variables)));
  if (bytes <= MAX_BYTES) return [];
  const [largest] = variables.reduce((most, one) => (one[1].length > most[1].length ? one : most));
  return [
    `${fn.node.scope?.node.path} has ${bytes} bytes of environment variables, past Lambda's limit of ${MAX_BYTES}. The largest is ${largest}. Move large values to a secret or a file.`,
  ];
}

/** A reference to another resource counts as empty, because its length is not known before the deploy. */
function textOf(value: unknown): string {
  if (typeof value !== 'object') return String(value);
  const { Ref, 'Fn::Join': join } = Object(value);
  return join && Array.isArray(join[1]) ? join[1].map(textOf).join(join[0]) : (PSEUDO[Ref] ?? '');
}
