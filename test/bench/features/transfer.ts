import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { runCli } from '../../../lib/cli/program.ts';
import { apiOf } from '../../../lib/compose/routes.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import { notesApp } from '../../support/notes.ts';

const EVENTS_PER_LOG = 10;

async function serving(data: string) {
  const embedded = await startEmbedded(notesApp({ handle: () => undefined }), { data });
  const server = await serveLocally(apiOf(embedded), 0);
  return {
    url: server.url,
    idle: embedded.idle,
    async seconds(...args: string[]) {
      const start = performance.now();
      const streams = {
        stdin: new PassThrough(),
        stdout: new PassThrough().resume(),
        stderr: process.stderr,
      };
      if ((await runCli([...args, '--url', server.url], streams)) !== 0) throw new Error(`${args[0]} failed`);
      return (performance.now() - start) / 1000;
    },
    close: () => server.close().then(embedded.close),
  };
}

/** `baton export` and `baton import` over HTTP, between two stores on disk. */
export default async function (): Promise<Record<string, number | string>> {
  const figures: Record<string, number> = {};
  for (const count of [5000, 50_000]) {
    const folder = mkdtempSync(join(tmpdir(), 'baton-'));
    const [source, target] = [await serving(join(folder, 'source')), await serving(join(folder, 'target'))];
    for (let sent = 0; sent < count; sent += 1000) {
      const events = Array.from({ length: 1000 }, (_, n) => ({
        type: 'Noted',
        key: String(Math.floor((sent + n) / EVENTS_PER_LOG)),
        data: { text: 'x'.repeat(200) },
      }));
      await fetch(`${source.url}/events`, { method: 'POST', body: JSON.stringify(events) });
    }
    await source.idle();
    const file = join(folder, 'export.jsonl');
    figures[`export of ${count}, events a second`] = Math.round(
      count / (await source.seconds('export', file)),
    );
    figures[`import of ${count}, events a second`] = Math.round(
      count / (await target.seconds('import', file)),
    );
    await Promise.all([source.close(), target.close()]);
    rmSync(folder, { recursive: true });
  }
  return figures;
}
