import { lookup as systemLookup } from 'node:dns';
import http from 'node:http';
import https from 'node:https';
import type { LookupFunction } from 'node:net';
import { checkWebhookUrl, type GuardSettings, guardedLookup } from './address-guard.ts';

export interface WebhookRequest {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

export interface WebhookAnswer {
  readonly status: number;
  readonly retryAfter?: string;
}

export type Poster = (request: WebhookRequest, signal: AbortSignal) => Promise<WebhookAnswer>;

/** This is shorter than servers commonly keep an idle connection, so that none is closed just as it is used again. */
const IDLE_MS = 2000;

/** An answer's body is ignored. A short one is read to its end, so that the connection can be used again. */
const DRAIN = { bytes: 64_000, ms: 1000 };

/** Posts only to allowed addresses. Node's own client follows no redirect, and these agents use no proxy. */
export function poster(settings: GuardSettings, lookup: LookupFunction = systemLookup): Poster {
  const agentOptions = (protocol: string): http.AgentOptions => ({
    keepAlive: true,
    timeout: IDLE_MS,
    lookup: guardedLookup(lookup, protocol, settings),
  });
  const plain = new http.Agent(agentOptions('http:'));
  const secure = new https.Agent(agentOptions('https:'));
  return ({ url: text, headers, body }, signal) =>
    new Promise((resolve, reject) => {
      const url = checkWebhookUrl(text, settings);
      const [client, agent] = url.protocol === 'https:' ? [https, secure] : [http, plain];
      let answer: WebhookAnswer | undefined;
      let failure = new Error('the connection was closed');
      client
        .request(url, { method: 'POST', headers, agent, signal }, (response) => {
          answer = { status: response.statusCode ?? 0, retryAfter: response.headers['retry-after'] };
          drain(response);
        })
        .on('error', (error) => {
          failure = error;
        })
        // Every request ends with `close`. Once the status has arrived, a later error does not change the answer.
        .on('close', () => (answer ? resolve(answer) : reject(failure)))
        .end(body);
    });
}

function drain(response: http.IncomingMessage): void {
  let bytes = 0;
  const timer = setTimeout(() => response.destroy(), DRAIN.ms);
  response.on('close', () => clearTimeout(timer));
  response.on('data', (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > DRAIN.bytes) response.destroy();
  });
}
