import { defineApp, domain, processor } from 'baton-events';
import * as z from 'zod/mini';
import { planApp } from '../../../lib/compose/plan.ts';
import { checkDeploy } from '../../../lib/core/deploy/check.ts';
import { publicationOf } from '../../../lib/core/publish/publication.ts';
import { publish } from '../../../lib/core/publish/publish.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';

const Noted = domain('notes').event('Noted', { stream: 'note', data: z.object({}) });
const without = { 'notes/messages.ts': { Noted } };
const reader = processor({ on: [Noted], handle() {} });

/** Proving that a removed processor has caught up on every one of `logs` logs. */
async function removalMs(logs: number): Promise<number> {
  const embedded = await startEmbedded(defineApp({ ...without, 'notes/reader.ts': { default: reader } }));
  const { runtime } = embedded;
  const keys = Array.from({ length: logs }, (_, n) => `${n}`);
  await publish(
    runtime,
    keys.map((key) => publicationOf(runtime, Noted, { key, data: {} })),
  );
  await embedded.idle();
  const app = defineApp(without);
  const plan = planApp(app);
  const start = performance.now();
  await checkDeploy({ app, plan, runtime: { ...runtime, wiring: plan.wiring } });
  const ms = Math.round(performance.now() - start);
  await embedded.close();
  return ms;
}

export default async function (): Promise<Record<string, number | string>> {
  return {
    'check a removal over 1,000 logs, ms': await removalMs(1000),
    'check a removal over 10,000 logs, ms': await removalMs(10_000),
  };
}
