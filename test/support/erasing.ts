import { expect } from 'vitest';
import type { Ports } from '../../lib/core/ports/ports.ts';

/** Every item and every blob, as text. */
export async function rawStore({ store, blobs }: Ports) {
  const texts: string[] = [];
  for (let page = await store.scan(); ; page = await store.scan(page.items.at(-1))) {
    texts.push(JSON.stringify(page.items));
    if (!page.more) break;
  }
  for (const name of (await blobs.list('')).items) texts.push(name, await blobs.get(name));
  return texts.join('\n');
}

/** Moves the clock on until the job has ended, and returns it. */
export async function ended({ get, advance }, id: string) {
  for (let tries = 0; tries < 200; tries++) {
    await advance(tries === 0 ? 0 : 120);
    const { body } = await get(`/erasures/${id}`);
    if (body.status !== 'running') return body;
  }
  throw new Error('The erasure does not end');
}

export async function erase(target, subject: string | number, options = {}) {
  const { status, body } = await target.post('/erasures', { subject, ...options });
  expect(status, JSON.stringify(body)).toBe(202);
  return ended(target, body.id);
}

export async function exported({ get }) {
  const lines = [];
  for (let query = ''; query !== null; ) {
    const { body } = await get(`/export${query}`);
    lines.push(...body.lines);
    query = body.cursor && `?cursor=${body.cursor}`;
  }
  return lines;
}

/** Starts an invocation that never ends, so that an erasure waits for as long as any invocation may take. */
export function keepBusy({ invocations }: Ports): void {
  invocations.run(() => new Promise(() => {}));
}

/** Erases in one app after another, each time with a later write of the erasure failing once it is stored. */
export async function* withEachWriteFailing(start, subject: string) {
  for (let failing = 2, writes = Infinity; failing <= writes; failing++) {
    const started = await start();
    const { store } = started.baton.runtime;
    const { write } = store;
    writes = 0;
    store.write = async (...given) => {
      const outcome = await write(...given);
      if (++writes === failing) throw new Error('Crashed');
      return outcome;
    };
    expect((await erase(started.baton, subject)).status).toBe('succeeded');
    store.write = write;
    yield { ...started, failing };
    await started.baton.close();
  }
}
