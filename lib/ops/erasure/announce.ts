import { upcast } from '../../core/contracts/index.ts';
import type { EraserStep } from '../../core/erasure/index.ts';
import { commitOf, contentOf } from '../../core/log/index.ts';
import { failureOf } from '../../core/ports/index.ts';
import { fingerprintOf, type Publication, publicationOf, publish } from '../../core/publish/index.ts';
import { streams } from '../../core/store/index.ts';
import { findMessageType } from '../../model/app.ts';
import { PermanentError } from '../../model/errors.ts';
import type { Envelope } from '../../model/messages.ts';
import { type LogsState, messagesIn, nextCommits } from './logs.ts';
import { personalTypes } from './messages.ts';
import type { Pass } from './pass.ts';

/** Publishes what `personal.announce` gives for the subject's events. A dry run only checks it. */
export async function announce(pass: Pass, state: LogsState | undefined): Promise<EraserStep<LogsState>> {
  const { deployment, erasure, redact } = pass;
  if (![...personalTypes(deployment.app).values()].some(({ personal }) => personal?.announce)) return {};
  const page = await nextCommits(pass, state);
  if (!page) return {};
  const publications: Publication[] = [];
  for (const item of streams.isInternal(page.log.stream) ? [] : page.items) {
    const commit = commitOf(page.log, item);
    const { events } = redact.content(await contentOf(deployment.runtime, commit));
    for (const { entry, envelope } of messagesIn(commit, { events, sends: [] }))
      if (redact.concerns(entry) && entry.source !== SOURCE)
        publications.push(...announcementOf(pass, envelope));
  }
  if (!erasure.dryRun) await publish(deployment.runtime, publications);
  return { state: page.next() };
}

const SOURCE = 'erasure';

function announcementOf({ deployment: { runtime, app }, erasure }: Pass, erased: Envelope): Publication[] {
  const declared = (name: string) => findMessageType(app, name);
  const source = declared(erased.type);
  try {
    // Another app's event is announced by that app.
    if (source?.remote) return [];
    const outgoing = source?.personal?.announce?.(structuredClone(upcast(source, erased).data));
    if (!outgoing) return [];
    const type = declared(outgoing.type);
    if (type?.kind !== 'event') throw new Error('it must return an event that a file of the app exports');
    const key = outgoing.key ?? (type.keyOf ? undefined : erased.key);
    const id = `${erasure.id}_${fingerprintOf([type.type, key, outgoing.data])}`;
    return [publicationOf(runtime, type, { ...outgoing, key, id }, { source: SOURCE })];
  } catch (cause) {
    const message = `${erased.type}: \`personal.announce\` failed: ${failureOf(cause).message.slice(0, 300)}`;
    throw new PermanentError('invalid-erasure', message, { cause });
  }
}
