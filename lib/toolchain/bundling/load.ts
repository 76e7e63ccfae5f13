// The process that loads each bundle once, one after another. `loadProblems` starts it. It can import only Node's modules.
import dgram from 'node:dgram';
import dns from 'node:dns';
import { writeSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { Socket } from 'node:net';
import { dirname } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

export interface Load {
  readonly main: string;
  readonly environment: Readonly<Record<string, string | undefined>>;
}

export interface Loaded {
  readonly error?: string;
}

/** A bundle that is still loading after this long is not reported as failing. */
const LOAD_TIMEOUT_MS = 10_000;

const LAMBDA_VARIABLES = {
  PATH: process.env.PATH,
  TZ: 'UTC',
  AWS_REGION: 'us-east-1',
  AWS_DEFAULT_REGION: 'us-east-1',
  AWS_ACCESS_KEY_ID: 'none',
  AWS_SECRET_ACCESS_KEY: 'none',
  AWS_LAMBDA_FUNCTION_NAME: 'synthesis',
};

/** Ends the current load without reporting a failure, since what the bundle needs may well be there on Lambda. */
let giveUp = (): void => {};

function offline(): never {
  giveUp();
  throw new Error('There is no network while bundles are checked');
}

function cutNetwork(): void {
  Socket.prototype.connect = offline;
  dgram.Socket.prototype.send = offline;
  for (const api of [dns, dns.promises, dns.Resolver.prototype, dns.promises.Resolver.prototype])
    for (const name of Object.getOwnPropertyNames(api).filter((one) => /^(lookup|resolve|reverse)/.test(one)))
      Object.assign(api, { [name]: offline });
  syncBuiltinESMExports();
}

async function load({ main, environment }: Load): Promise<Loaded> {
  const variables = { ...LAMBDA_VARIABLES, LAMBDA_TASK_ROOT: dirname(main), ...environment };
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(variables)) if (value !== undefined) process.env[name] = value;
  process.chdir(dirname(main));
  const givenUp = new Promise<void>((resolve) => {
    giveUp = resolve;
  });
  try {
    await Promise.race([givenUp, import(pathToFileURL(main).href), sleep(LOAD_TIMEOUT_MS)]);
    return {};
  } catch (error) {
    // Native code is built for Lambda's processor, which need not be this machine's.
    return Object(error).code === 'ERR_DLOPEN_FAILED' ? {} : { error: String(error) };
  }
}

const loads = (await json(process.stdin)) as Load[];
cutNetwork();
// An error from work that an earlier bundle left running must not be blamed on the current bundle.
process.on('uncaughtException', () => {});
for (const one of loads) writeSync(3, `${JSON.stringify(await load(one))},`);
process.exit();
