import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineApp } from 'baton-events';
import { connect } from 'baton-events/client';
import { PostComment } from '../../../lambdas/comments/messages.ts';
import * as moderation from '../../../lambdas/comments/moderation.ts';
import { apiOf } from '../../../lib/compose/routes.ts';
import { startEmbedded } from '../../../lib/targets/embedded/embedded.ts';
import { serveLocally } from '../../../lib/targets/embedded/server.ts';

const ROUNDS = 60;
const AT_ONCE = 200;
/** Stands for the outside services that real checks call. */
const SLOW_CHECK_MS = 100;

const comment = { email: 'author@example.com', text: 'Well put.' };

async function timed(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Comments over HTTP, on disk: acknowledgement against result, and correlation id against reply queue. */
export default async function (): Promise<Record<string, number | string>> {
  const data = mkdtempSync(join(tmpdir(), 'baton-'));
  let checkMs = 0;
  const checks = { slow: async () => void (checkMs && (await sleep(checkMs))) };
  const embedded = await startEmbedded(defineApp({ 'comments/moderation.ts': moderation }), {
    data,
    services: { checks },
  });
  const server = await serveLocally(apiOf(embedded), 0);
  const baton = connect({ url: server.url });
  const queue = await baton.replyQueue();
  const ways = {
    acknowledged: () => baton.send(PostComment, comment),
    byCorrelationId: () => baton.request(PostComment, comment),
    byReplyQueue: () => queue.request(PostComment, comment),
    async byQueueOfItsOwn() {
      const own = await baton.replyQueue();
      await own.request(PostComment, comment);
      await own.close();
    },
  };

  /** The ways take turns, so that a busy moment hits them alike. */
  async function medians(names: string[], rounds: number, atOnce = 1) {
    const times = names.map((): number[] => []);
    for (let round = 0; round < rounds; round++) {
      for (const [index, name] of names.entries()) {
        times[index].push(await timed(() => Promise.all(Array.from({ length: atOnce }, ways[name]))));
        await embedded.idle();
      }
    }
    return times.map((all) => all.toSorted((a, b) => a - b)[rounds >> 1]);
  }

  const [acknowledgedMs, resultByCorrelationIdMs, resultByReplyQueueMs, resultByQueueOfItsOwnMs] =
    await medians(Object.keys(ways), ROUNDS);
  const [burstById, burstByQueue] = await medians(['byCorrelationId', 'byReplyQueue'], 5, AT_ONCE);
  checkMs = SLOW_CHECK_MS;
  const [slowAcknowledged, slowResult] = await medians(['acknowledged', 'byCorrelationId'], 15);
  await server.close();
  await embedded.close();
  rmSync(data, { recursive: true });
  return {
    acknowledgedMs,
    resultByCorrelationIdMs,
    resultByReplyQueueMs,
    resultByQueueOfItsOwnMs,
    [`${AT_ONCE}AtOnceByCorrelationIdMs`]: burstById,
    [`${AT_ONCE}AtOnceByReplyQueueMs`]: burstByQueue,
    [`acknowledgedWith${SLOW_CHECK_MS}MsChecksMs`]: slowAcknowledged,
    [`resultWith${SLOW_CHECK_MS}MsChecksMs`]: slowResult,
  };
}
