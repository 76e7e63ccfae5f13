import { auth, defineApp } from 'baton-events';
import { onTestFinished } from 'vitest';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import audit from '../../behaviour/depot/depot/audit.ts';
import declared from '../../behaviour/depot/depot/auth.ts';
import parcels from '../../behaviour/depot/depot/parcels.ts';
import shelves from '../../behaviour/depot/depot/shelves.ts';
import { startIssuer } from '../../support/issuer.ts';
import { run } from '../../support/run.ts';

export function depotApp(changes: Record<string, unknown> = {}) {
  const definitions = Object.entries({ auth: declared, audit, parcels, shelves, ...changes });
  return defineApp(
    Object.fromEntries(
      definitions.map(([name, definition]) => [`depot/${name}.ts`, { default: definition }]),
    ),
  );
}

/** The depot on the embedded target, behind a server on loopback. */
export async function startDepot(changes = {}, { clock = virtualClock(), data = undefined } = {}) {
  const issuer = await startIssuer({ now: clock.now });
  onTestFinished(issuer.close);
  const baton = await run(depotApp({ auth: auth({ ...declared, issuer: issuer.issuer }), ...changes }), {
    clock,
    data,
  });
  const server = await serveLocally(baton.api, 0, declared.origins, baton.socket);
  onTestFinished(server.close);
  return { ...baton, issuer, answer: fetch, base: server.url, service: baton, now: clock.now };
}
