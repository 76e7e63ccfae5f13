import { Aws, Token } from 'aws-cdk-lib';
import { RegionInfo } from 'aws-cdk-lib/region-info';
import { isRecord } from '../../core/contracts/basic-checks.ts';
import { type App, declaredOfKind } from '../../model/app.ts';
import type { Remote, Share } from '../../model/share.ts';
import { prefixProblems, refuseOptions } from './checks.ts';
import { type AppLocation, type BatonOptions, DEFAULTS } from './props.ts';

/** Another app's stage, with the defaults filled in. The account and the Region may be those of the stack that uses them. */
export interface OtherApp {
  readonly prefix: string;
  readonly account: string;
  readonly region: string;
}

const FIELDS = ['account', 'region', 'stage'];
const REGION = /^[a-z]{2,4}(-[a-z]+)+-\d+$/;

export function otherApp({ apps, stage: ownStage = DEFAULTS.stage }: BatonOptions, name: string): OtherApp {
  const { account = Aws.ACCOUNT_ID, region = Aws.REGION, stage = ownStage } = apps?.[name] ?? {};
  return { prefix: `${name}-${stage}`, account, region };
}

/** Throws unless `apps` says where each app is that a `share` or a `remote` names. It may list further apps. */
export function checkOtherApps(options: BatonOptions, app: App): void {
  const { apps = {}, name: own = DEFAULTS.name } = options;
  const named = [
    ...declaredOfKind<Share>(app, 'share').flatMap(({ file, definition }) =>
      definition.with.map((name) => ({ file, name })),
    ),
    ...declaredOfKind<Remote>(app, 'remote').map(({ file, definition }) => ({ file, name: definition.app })),
  ];
  const problems = isRecord(apps)
    ? [
        ...named.flatMap(({ file, name }) => {
          if (name === own) return `${file} names ${name}, which is this app's own \`name\``;
          const example = `apps: { ${JSON.stringify(name)}: { account: '111111111111', region: 'eu-west-1' } }`;
          return Object.hasOwn(apps, name)
            ? []
            : `${file} names the app ${name}. Say where it is, as in ${example}`;
        }),
        ...Object.entries(apps).flatMap(([name, location]) =>
          locationProblems(options, name, location).map((problem) => `apps.${name}: ${problem}`),
        ),
      ]
    : ['apps must be an object with an entry for each other app, by its name'];
  refuseOptions(problems);
}

function locationProblems(
  { env, stage: ownStage }: BatonOptions,
  name: string,
  location: AppLocation,
): string[] {
  if (!isRecord(location))
    return ['it must be an object with `account`, `region` and `stage`, each optional'];
  const { account, region, stage = ownStage }: AppLocation = location;
  const quoted = JSON.stringify;
  const isText = (value: unknown, pattern: RegExp): boolean =>
    typeof value === 'string' && (Token.isUnresolved(value) || pattern.test(value));
  const partitions = [region, env?.region].map((one) => (one ? RegionInfo.get(one).partition : undefined));
  return [
    ...Object.keys(location).map(
      (field) => !FIELDS.includes(field) && `${field} is not one of ${FIELDS.join(', ')}`,
    ),
    ...prefixProblems(name, stage),
    // A variable that is not set must not stand for this stage's own account.
    'account' in location &&
      !isText(account, /^\d{12}$/) &&
      `account ${quoted(account)} must be a string of 12 digits. Leave it out for this stage's own account`,
    'region' in location &&
      !isText(region, REGION) &&
      `region ${quoted(region)} must be a Region such as "eu-west-1". Leave it out for this stage's own Region`,
    partitions.every(Boolean) &&
      partitions[0] !== partitions[1] &&
      `region ${quoted(region)} is in another partition than ${env?.region}, and IAM grants nothing across partitions`,
  ].filter((problem) => typeof problem === 'string');
}
