import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { readJob } from '../../../lib/core/jobs/job.ts';
import { publicationOf } from '../../../lib/core/publish/publication.ts';
import { publish } from '../../../lib/core/publish/publish.ts';
import { startRebuild } from '../../../lib/features/views/deploy.ts';
import { projectionsOf } from '../../../lib/features/views/planning/plan.ts';
import { defineApp, projection } from '../../../lib/index.ts';
import { type Embedded, startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { Added, counterApp, note } from '../counter.ts';

const COLD_STARTS = 9;

async function inFolder<T>(work: (data: string) => Promise<T>): Promise<T> {
  const data = mkdtempSync(join(tmpdir(), 'baton-bench-'));
  return work(data).finally(() => rmSync(data, { recursive: true }));
}

async function fill({ runtime, idle }: Embedded, logs: number, each: number): Promise<void> {
  const event = (n: number) =>
    publicationOf(runtime, Added, { key: `k${Math.floor(n / each)}`, data: { note } });
  for (let done = 0; done < logs * each; done += 1000) {
    await publish(
      runtime,
      Array.from({ length: Math.min(1000, logs * each - done) }, (_, n) => event(done + n)),
    );
    await idle();
  }
}

interface Cost {
  readonly ms: number;
  readonly units: number;
}

/** One command to a new process. Its start is left out of the time, since it would hide any difference. */
function coldCommand(data: string): Cost {
  const script = fileURLToPath(new URL('../cold-command.ts', import.meta.url));
  return JSON.parse(execFileSync(process.execPath, ['--import', 'tsx', script, data], { encoding: 'utf8' }));
}

/** The median time and the mean units for each length of log. The logs take turns, so that noise meets them alike. */
function coldCommands(lengths: readonly number[]): Promise<Cost[]> {
  return inFolder(async (root) => {
    const logs = lengths.map((length) => ({ length, data: join(root, String(length)), runs: [] as Cost[] }));
    for (const { data, length } of logs) {
      const baton = await startEmbedded(counterApp, { data });
      await fill(baton, 1, length);
      await baton.close();
      // The first command meets a log that no aggregate wrote, so it has no snapshot yet and is not counted.
      coldCommand(data);
    }
    for (let run = 0; run < COLD_STARTS; run++)
      for (const { data, runs } of logs) runs.push(coldCommand(data));
    return logs.map(({ runs }) => ({
      ms: runs.map(({ ms }) => ms).sort((a, b) => a - b)[COLD_STARTS >> 1],
      units: runs.reduce((sum, { units }) => sum + units, 0) / COLD_STARTS,
    }));
  });
}

/** The heap is measured after a collection, five times along the way, and that time is not counted. */
function rebuild(logs: number, each: number, key?: () => string): Promise<{ ms: number; heapMb: number }> {
  setFlagsFromString('--expose-gc');
  const collect: () => void = runInNewContext('gc');
  let folded = -Infinity;
  let heapMb = 0;
  let pausedMs = 0;
  function evolve(count: number): number {
    if (++folded % ((logs * each) / 5) === 0) {
      const start = performance.now();
      collect();
      heapMb = Math.max(heapMb, process.memoryUsage().heapUsed / 1e6);
      pausedMs += performance.now() - start;
    }
    return count + 1;
  }
  const view = projection({ name: 'counts', on: [Added], initial: 0, key, evolve });
  const app = defineApp({ 'counting/counts.ts': { default: view } });
  return inFolder(async (data) => {
    const baton = await startEmbedded(app, { data });
    await fill(baton, logs, each);
    folded = 0;
    const start = performance.now();
    const { id } = await startRebuild(baton.runtime, projectionsOf(app)[0], 'bench');
    while ((await readJob(baton.runtime, id))?.status === 'running') await baton.runtime.clock.sleep(5);
    const ms = performance.now() - start - pausedMs;
    await baton.close();
    return { ms, heapMb };
  });
}

export default async function (): Promise<Record<string, number | string>> {
  const round = (value: number): number => Number(value.toFixed(2));
  const [short, long] = await coldCommands([100, 100_000]);
  const figures: Record<string, number> = {
    coldCommandMsAt100: round(short.ms),
    coldCommandMsAt100000: round(long.ms),
    coldCommandTimeRatio: round(long.ms / short.ms),
    coldCommandReadUnitsAt100: round(short.units),
    coldCommandReadUnitsAt100000: round(long.units),
  };
  const shapes = {
    MoreLogs: (times: number) => rebuild(250 * times, 10),
    LongerLogs: (times: number) => rebuild(2, 3000 * times),
    OneSharedRow: (times: number) => rebuild(50 * times, 10, () => 'all'),
  };
  for (const [name, measure] of Object.entries(shapes)) {
    const [small, large] = [await measure(1), await measure(10)];
    figures[`rebuild${name}Ms`] = round(small.ms);
    figures[`rebuild${name}TenfoldTimeRatio`] = round(large.ms / small.ms);
    figures[`rebuild${name}TenfoldHeapRatio`] = round(large.heapMb / small.heapMb);
  }
  return figures;
}
