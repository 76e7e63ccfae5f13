import { BatonError } from '../model/errors.ts';
import { checkedOptions } from '../model/known-options.ts';
import type { AnyCommand, Key } from '../model/messages.ts';
import type { InputOf } from '../model/schema.ts';
import { LONG_POLL_SECONDS, path, type Transport } from './transport.ts';

/** The result of a command, as the API returns it. */
export type ResultOf<C extends AnyCommand> = InputOf<NonNullable<C['result']>>;

/** The options of the client's `send`. */
export interface SendOptions {
  /**
   * A command that is sent again with the same value is carried out once. Give your own to be safe across a crash of
   * your process. Default: a random one.
   */
  readonly idempotencyKey?: string;
  /** The key, for a command whose type declares none. Default: the type's `key` gives it. */
  readonly key?: Key;
  /**
   * Refuses the command with `version-conflict` unless the aggregate's log ends at this sequence. Default: no check.
   */
  readonly expectedVersion?: number;
  /** Cancels the call when it is aborted. Default: none. */
  readonly signal?: AbortSignal;
}

/** The options of the client's `reply`. */
export interface ReplyOptions {
  /**
   * How long to wait for the reply. After that, `no-reply` is thrown with the `correlationId`, and the command is still
   * carried out. Default: 60.
   */
  readonly timeoutSeconds?: number;
  /** Cancels the call when it is aborted. Default: none. */
  readonly signal?: AbortSignal;
}

/** The options of the client's `request`. */
export interface RequestOptions extends SendOptions, ReplyOptions {}

/** It has a `result` only if its status is 200. */
type CommandResponse<T> = { status: number; body: { correlationId: string; result: T } };

const COMMAND_OPTIONS = ['idempotencyKey', 'key', 'expectedVersion', 'timeoutSeconds', 'signal'];

/** A header holds only Latin-1 and loses the spaces at its ends, so any other key is percent-encoded. */
export function idempotencyHeader(key: string): Record<string, string> {
  return { 'idempotency-key': /[^ -~\xa0-\xff]|^ | $/.test(key) ? encodeURIComponent(key) : key };
}

export async function post<T>(
  api: Transport,
  { type }: Pick<AnyCommand, 'type'>,
  body: unknown,
  options: SendOptions,
  query: { wait: number; replyTo?: string },
): Promise<CommandResponse<T>> {
  checkedOptions(type, COMMAND_OPTIONS, options);
  const { idempotencyKey = crypto.randomUUID(), key, expectedVersion, signal } = options;
  return api.exchange('POST', path`/commands/${type}`, {
    body,
    query: { ...query, key, expectedVersion },
    headers: idempotencyHeader(idempotencyKey),
    repeatable: true,
    signal,
  });
}

export async function send(
  api: Transport,
  command: Pick<AnyCommand, 'type'>,
  data: unknown,
  options: SendOptions = {},
): Promise<{ correlationId: string }> {
  return { correlationId: (await post(api, command, data, options, { wait: 0 })).body.correlationId };
}

/** Starts the timeout, and returns a function that gives the seconds that are left. */
export function countdown({ timeoutSeconds = 60 }: ReplyOptions): () => number {
  const end = Date.now() + timeoutSeconds * 1000;
  return () => Math.max(end - Date.now(), 0) / 1000;
}

export async function request<T>(
  api: Transport,
  command: Pick<AnyCommand, 'type'>,
  data: unknown,
  options: RequestOptions = {},
): Promise<T> {
  const left = countdown(options);
  const { status, body } = await post<T>(api, command, data, options, {
    wait: Math.min(left(), LONG_POLL_SECONDS),
  });
  return status === 200
    ? body.result
    : awaitReply(api, body.correlationId, { ...options, timeoutSeconds: left() });
}

export async function awaitReply<T>(
  api: Transport,
  correlationId: string,
  options: ReplyOptions = {},
): Promise<T> {
  const left = countdown(options);
  do {
    const call = { query: { wait: Math.min(left(), LONG_POLL_SECONDS) }, signal: options.signal };
    const { status, body }: CommandResponse<T> = await api.exchange(
      'GET',
      path`/replies/${correlationId}`,
      call,
    );
    if (status === 200) return body.result;
  } while (left() > 0);
  const message = `No reply came in time. The command is stored, and ${correlationId} finds its reply later.`;
  throw Object.assign(new BatonError('no-reply', message, { status: 504 }), { correlationId });
}
