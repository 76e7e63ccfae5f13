import { contentOf, delayPlace, type Entry } from '../../../core/log/index.ts';
import type { Ports, Write } from '../../../core/ports/index.ts';
import { type Claimed, claimKey, inboxKeyOfClaim } from '../../../core/publish/index.ts';
import { readPosted, removalOfPosted } from '../../../core/retention/index.ts';
import {
  CONFLICT,
  type LogId,
  putRecord,
  readRecord,
  retryOnConflict,
  sameLog,
  tryWrite,
  write,
} from '../../../core/store/index.ts';
import { copyClaim, TOPICS_FUNCTION, topicOfStream } from '../stored.ts';
import { topicLimits } from '../topic.ts';

/**
 * Removes what an event of a topic has outside the topic's log: its claims, and the inbox message that delayed it. Its id
 * stays taken for as long as another log has the event, or is still to get it.
 */
export async function forgetEvent(ports: Ports, log: LogId, { id, origin }: Entry): Promise<void> {
  if (id === undefined) return;
  const key = claimKey({ scope: 'event', id });
  await retryOnConflict(async () => {
    const claim = await readRecord<Claimed>(ports, key);
    if (!claim) return undefined;
    const { value, revision: expect } = claim;
    const places = value.places.filter((place) => !sameLog(log, place));
    const writes: Write[] = [];
    let isLast = places.length === 0;
    if (value.places.length === 0) {
      const delayed = await delayedCopy(ports, log, id);
      if (!delayed) return undefined;
      writes.push(...delayed.removal);
      isLast = delayed.isLast && origin?.stream === topicOfStream(log.stream);
    } else if (places.length === value.places.length) return undefined;
    // The claim is always written, so that two topics which remove the event at once conflict, and the second deletes
    // the claim.
    writes.push(
      isLast ? { delete: key, expect } : await putRecord(ports, key, { ...value, places }, { expect }),
    );
    return (await tryWrite(ports, writes)) ? undefined : CONFLICT;
  });
  await write(ports, [{ delete: claimKey(copyClaim(topicOfStream(log.stream) ?? '', id)) }]);
}

/** A delayed event has an inbox message for each of its topics, and one more if it has a log of its own. */
async function delayedCopy(
  ports: Ports,
  log: LogId,
  id: string,
): Promise<{ removal: Write[]; isLast: boolean } | undefined> {
  const keys = Array.from({ length: topicLimits.topicsPerEvent + 1 }, (_, index) =>
    inboxKeyOfClaim(id, index),
  );
  const all = await readPosted(ports, TOPICS_FUNCTION, keys);
  for (const posted of all) {
    const [send] = (await contentOf(ports, posted.commit)).sends;
    if (!send || !sameLog(send.target, log)) continue;
    const { pk, sk } = delayPlace(posted.commit.log.key, send);
    return { removal: [...removalOfPosted(ports, posted), { delete: { pk, sk } }], isLast: all.length === 1 };
  }
  return undefined;
}
