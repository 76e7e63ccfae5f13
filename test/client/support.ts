import { onTestFinished } from 'vitest';
import { apiOf } from '../../lib/compose/routes.ts';
import type { App } from '../../lib/model/app.ts';
import { authOf } from '../../lib/model/auth.ts';
import { type EmbeddedOptions, startEmbedded } from '../../lib/targets/embedded/embedded.ts';
import { serveLocally } from '../../lib/targets/embedded/server.ts';

/** Serves an app over real HTTP and in real time, until the test ends. */
export async function served(app: App, options: EmbeddedOptions = {}) {
  const embedded = await startEmbedded(app, { monitor: { report() {} }, ...options });
  const server = await serveLocally(apiOf(embedded), 0, authOf(app)?.origins, embedded.socket);
  onTestFinished(async () => {
    await server.close();
    await embedded.close();
  });
  return { ...embedded, url: server.url };
}
