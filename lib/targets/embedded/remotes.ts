import { setTimeout as sleep } from 'node:timers/promises';
import { type FeedAnswer, pullWakeup, type Remotes } from '../../core/ports/remotes.ts';
import type { Deployment } from '../../core/runtime/runtime.ts';
import { newToken } from '../../core/store/items.ts';
import type { Api } from '../../http/api.ts';
import { problemResponse } from '../../http/problem.ts';

const REQUEST_MS = 20_000;
const RECONNECT_MS = 500;
/** The header in which a reader names the owner that it means. */
const OWNER = 'baton-owner';

/** Has an app ask one of its owners now. It does nothing if the app does not read that owner. */
export async function wakePuller({ runtime, plan }: Deployment, owner: string): Promise<void> {
  const remote = plan.remotes?.find(({ app }) => app === owner);
  if (remote) await runtime.queues.send([pullWakeup(remote.puller, newToken(runtime))]);
}

/** Refuses a reader that means another app. With two ports mixed up, it would keep this app's events as that one's for good. */
export function servedAs(name: string | undefined, api: Api): Api {
  return (request, caller) => {
    const meant = request.headers.get(OWNER);
    if (meant === null || meant === name) return api(request, caller);
    const message = `This server is ${name ?? 'an app without a name'}, not ${meant}. Correct the URL in --remote, or start it with --name ${meant}.`;
    return problemResponse({ status: 404, code: 'invalid-name', message });
  };
}

export interface LocalRemotes extends Remotes {
  /** Wakes the reader whenever one of its feeds changes, until `close`. */
  watch(reader: Deployment): void;
  close(): Promise<void>;
}

/** Reaches the local servers of other apps, by their URLs. An owner does not know its readers' URLs, so they watch it. */
export function localRemotes(name: string, urls: Readonly<Record<string, string>>): LocalRemotes {
  const closing = new AbortController();
  const watches: Promise<void>[] = [];

  async function call<T>(app: string, path: string, init?: RequestInit): Promise<T> {
    const request = new AbortController();
    const abort = (): void => request.abort();
    const timer = setTimeout(abort, REQUEST_MS);
    closing.signal.addEventListener('abort', abort);
    try {
      closing.signal.throwIfAborted();
      const url = new URL(`/feeds/${encodeURIComponent(name)}${path}`, urls[app]);
      const headers = { 'content-type': 'application/json', [OWNER]: app };
      const response = await fetch(url, { ...init, headers, redirect: 'error', signal: request.signal });
      if (response.ok) return (await response.json()) as T;
      throw new Error(`${app} answered ${response.status}: ${(await response.text()).slice(0, 250)}`);
    } finally {
      clearTimeout(timer);
      closing.signal.removeEventListener('abort', abort);
    }
  }

  async function watchOwner(reader: Deployment, app: string): Promise<void> {
    let known = '';
    while (!closing.signal.aborted) {
      try {
        const { state } = await call<{ state: string }>(app, `/state?${new URLSearchParams({ known })}`);
        if (typeof state !== 'string') throw new Error(`${app} is no Baton app`);
        if (state !== known) await wakePuller(reader, app);
        known = state;
      } catch {
        // The puller reports an owner that is down. Once the owner is back, its state counts as new.
        known = '';
        await sleep(RECONNECT_MS);
      }
    }
  }

  return {
    reaches: (app) => Object.hasOwn(urls, app),
    pull: (app, request) => call<FeedAnswer>(app, '', { method: 'POST', body: JSON.stringify(request) }),
    wake: async () => undefined,
    watch: (reader) => void watches.push(...Object.keys(urls).map((app) => watchOwner(reader, app))),
    async close() {
      closing.abort();
      await Promise.all(watches);
    },
  };
}
