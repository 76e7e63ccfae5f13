import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';

const template = fileURLToPath(new URL('../template', import.meta.url));

const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;

export const IGNORED = ['node_modules', '.baton', 'cdk.out'];

/** The example app, its test and its page, by path. */
export function appFiles(): Record<string, string> {
  const names = readdirSync(template, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /\.(ts|html)$/.test(name),
  );
  const compilerOptions = {
    target: 'es2023',
    module: 'preserve',
    types: ['node'],
    strict: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
    noEmit: true,
  };
  return {
    ...Object.fromEntries(
      names.map((name) => [name.replaceAll(sep, '/'), readFileSync(join(template, name), 'utf8')]),
    ),
    'tsconfig.json': json({ compilerOptions, include: ['bin', 'lambdas', 'test', 'page'] }),
  };
}

/** The files of a CDK app that deploys the example. `name` keeps its stacks apart from other apps in the account. */
export function cdkFiles(name: string, isModule: boolean): Record<string, string> {
  const entry = `bin/baton-app.${isModule ? 'ts' : 'mts'}`;
  return {
    [entry]: `import { App } from 'aws-cdk-lib';
import { Baton, optionsFromContext } from 'baton-events/cdk';

const app = new App();
const env = { account: process.env.CDK_DEFAULT_ACCOUNT, region: process.env.CDK_DEFAULT_REGION };
await Baton.load(app, 'Baton', { folder: 'lambdas', env, ...optionsFromContext(app) });
`,
    'cdk.json': json({ app: `npx tsx ${entry}`, context: { name } }),
  };
}
