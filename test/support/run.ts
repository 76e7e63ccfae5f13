import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { apiOf } from '../../lib/compose/routes.ts';
import type { App } from '../../lib/model/app.ts';
import { type EmbeddedOptions, startEmbedded } from '../../lib/targets/embedded/embedded.ts';
import { type VirtualClock, virtualClock } from '../../lib/targets/embedded/virtual-clock.ts';
import { httpTo as callsTo } from '../../lib/testing/http.ts';
import { drive } from '../../lib/testing/test-app.ts';
import { loadApp } from '../../lib/toolchain/load-app.ts';

export const referenceApp = () => loadApp(fileURLToPath(new URL('../../lambdas', import.meta.url)));

export function tempFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'baton-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** HTTP calls to anything that answers a `Request`. Strings and bytes go as they are, other bodies as JSON. */
export function httpTo(
  answer: (request: Request) => Response | Promise<Response>,
  base = 'http://127.0.0.1',
) {
  const calls = callsTo(answer, base);
  return {
    ...calls,
    /** Every event of a log. */
    async log(stream: string, key: string) {
      const events = [];
      for (let cursor = '0'; cursor !== null; ) {
        const { body } = await calls.get(
          `/logs/${stream}/${encodeURIComponent(key)}?limit=1000&cursor=${cursor}`,
        );
        events.push(...body.events);
        cursor = body.cursor;
      }
      return events;
    },
  };
}

/** Runs an app on the embedded target, under a virtual clock, until the test ends. To restart, pass the same `data` and `clock`. */
export async function run(app: App, options: EmbeddedOptions & { clock?: VirtualClock } = {}) {
  const { clock = virtualClock() } = options;
  const reports: Record<string, unknown>[] = [];
  const monitor = { report: (what: string, fields: object) => void reports.push({ what, ...fields }) };
  const embedded = await startEmbedded(app, { monitor, ...options, clock });
  onTestFinished(() => embedded.close());
  return { ...embedded, ...drive(embedded, clock), api: apiOf(embedded), clock, reports };
}
