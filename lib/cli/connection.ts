import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import { type Transport, type TransportOptions, transport } from '../client/index.ts';
import { transportOver } from '../client/transport.ts';
import { failureOf } from '../core/ports/error-text.ts';
import { BatonError, hasBrand } from '../model/errors.ts';
import { DEFAULT_PORT, jsonOption } from './options.ts';

const LOCAL_URL = `http://127.0.0.1:${DEFAULT_PORT}`;
/** `baton dev` takes up to about this long to reload. */
const RELOAD_MS = 3000;

/** Which running app a command talks to. */
export interface Target {
  readonly url?: string;
  readonly stage?: string;
  readonly name?: string;
  readonly profile?: string;
  readonly region?: string;
  readonly sigv4?: boolean;
}

export function withTarget(command: Command): Command {
  return command
    .addOption(jsonOption())
    .optionsGroup('Which app:')
    .addOption(new Option('--url <url>', `its API (default: $BATON_URL, or ${LOCAL_URL})`).conflicts('stage'))
    .option('--stage <stage>', 'a deployed stage, found with your AWS credentials')
    .option('--name <name>', "the name that the stage was deployed with (default: cdk.json's, or baton)")
    .option('--profile <profile>', 'the AWS profile')
    .option('--region <region>', 'the AWS region')
    .option('--sigv4', 'sign for a --url that is a custom domain')
    .optionsGroup('Options:');
}

export async function addressOf(target: Target): Promise<TransportOptions> {
  const { stage, profile, region } = target;
  const { BATON_URL, BATON_TOKEN } = process.env;
  const url = stage
    ? await (await import('./stage.ts')).stageUrl({ ...target, stage })
    : (target.url ?? (BATON_URL || LOCAL_URL));
  const signs = stage || profile || region || target.sigv4;
  return { url, token: BATON_TOKEN || undefined, sigv4: signs ? { profile, region } : undefined };
}

export async function connect(target: Target): Promise<Transport> {
  const address = await addressOf(target);
  // The first call has few attempts, so a wrong address fails quickly. Later calls have more, to outlast a reload.
  const [failFast, retrying] = [
    transport({ ...address, attempts: 3, fetch: address.url === LOCAL_URL ? throughReload() : undefined }),
    transport({ ...address, attempts: 9 }),
  ];
  let api = failFast;
  async function exchange<T>(
    ...request: Parameters<Transport['call']>
  ): Promise<{ status: number; body: T }> {
    const answer = await api.exchange<T>(...request).catch((error: BatonError) => {
      if (hasBrand(error, 'remote') || error.code !== 'unreachable') throw error;
      const advice = 'Start the app with `baton dev`, or name it with --url or --stage.';
      throw new BatonError(error.code, `${error.message}\n${advice}`, { cause: error });
    });
    api = retrying;
    return answer;
  }
  return transportOver(exchange);
}

/**
 * Retries refused connections, because a command is often run just after a save has made `baton dev` reload. A refused
 * connection has sent nothing, so any request is safe to repeat.
 */
export function throughReload(): (request: Request) => Promise<Response> {
  const deadline = Date.now() + RELOAD_MS;
  return async (request) => {
    for (; ; await sleep(100)) {
      try {
        return await fetch(request.clone());
      } catch (error) {
        const code = error instanceof Error ? failureOf(error.cause).code : undefined;
        if (code !== 'ECONNREFUSED' || Date.now() > deadline) throw error;
      }
    }
  };
}

/** Up to `limit` items, and whether there are more. */
export async function firstOf<T>(
  all: AsyncIterable<T>,
  limit: number,
): Promise<{ items: T[]; more: boolean }> {
  const items: T[] = [];
  for await (const item of all) {
    if (items.length === limit) return { items, more: true };
    items.push(item);
  }
  return { items, more: false };
}
