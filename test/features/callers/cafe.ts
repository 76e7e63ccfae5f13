import { auth, defineApp } from 'baton-events';
import { onTestFinished } from 'vitest';
import { virtualClock } from '../../../lib/targets/embedded/virtual-clock.ts';
import { bearing, cafeApp } from '../../behaviour/callers.ts';
import { startIssuer } from '../../support/issuer.ts';
import { run } from '../../support/run.ts';

/** The cafe, with these options of `auth` replaced. */
export function cafeWith(options: object) {
  const { kind: _, ...declared } = cafeApp.modules['cafe/auth.ts'].default;
  const modules = { ...cafeApp.modules, 'cafe/auth.ts': { default: auth({ ...declared, ...options }) } };
  return defineApp(modules, cafeApp.fingerprints);
}

/** The cafe, with more declarations. */
export function cafeAnd(...declarations: object[]) {
  const files = declarations.map((one, index) => [`cafe/more${index}.ts`, { default: one }]);
  return defineApp({ ...cafeApp.modules, ...Object.fromEntries(files) });
}

/** Runs the cafe on the embedded target, with an issuer of its own. */
export async function runCafe(options: object = {}, data?: string) {
  const clock = virtualClock();
  const issuer = await startIssuer({ now: clock.now });
  onTestFinished(issuer.close);
  const baton = await run(cafeWith({ issuer: issuer.issuer, ...options }), { clock, data });
  const answer = (request: Request) => baton.api(request, { actor: 'test' });
  return { baton, issuer, clock, bearing: (token: string) => bearing({ answer }, token) };
}
