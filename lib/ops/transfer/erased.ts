// An export can be older than an erasure, so an import erases from its lines before it stores them.

import pMap from 'p-map';
import { opened, type Versioned } from '../../core/contracts/index.ts';
import type { Reply } from '../../core/delivery/index.ts';
import { ERASED_TEXT, lostValues } from '../../core/erasure/index.ts';
import { hasLogs, type OutboxMessage } from '../../core/log/index.ts';
import { distinct, groupBy } from '../../core/ports/index.ts';
import { type Deployment, type Runtime, streamsIn } from '../../core/runtime/index.ts';
import { sameLog, write } from '../../core/store/index.ts';
import type { MessageType } from '../../model/messages.ts';
import {
  applyAgain,
  type ErasureRecord,
  keepRecord,
  noteImportedValues,
  partsOf,
  peopleIn,
  personalTypes,
  type Redactor,
  readErasures,
  redactor,
  withoutImportedQuotes,
} from '../erasure/index.ts';
import { logOf } from './history.ts';
import type { Line, LineOf } from './lines.ts';

/** Stores the records of erasures among the lines, and returns the lines without the data of anyone who was erased. */
export async function withoutErased(
  deployment: Deployment,
  lines: readonly Line[],
): Promise<readonly Line[]> {
  const { runtime, app } = deployment;
  const types = personalTypes(app);
  const given = lines.flatMap((line) => (line.kind === 'erasure' ? [line] : []));
  if (types.size === 0 && given.length === 0) return lines;
  const known = await readErasures(runtime);
  const ids = new Set(known.map(({ id }) => id));
  const fresh = given.filter(({ id }) => !ids.has(id)).map(({ kind: _kind, ...record }) => record);
  await importRecords(runtime, fresh);
  const records: ErasureRecord[] = [...known, ...fresh];
  const byDigest = new Map(groupBy(records, ({ digest }) => digest).map((own) => [own[0].digest, own]));

  function redactorsFor(messages: readonly Versioned[], time: number): Redactor[] {
    return distinct(messages.flatMap((message) => peopleIn(types, message)))
      .flatMap((digest) => byDigest.get(digest) ?? [])
      .filter((record) => appliesAt(record, time))
      .map(({ digest, from }) => redactor(types, digest, from));
  }

  function erasedCorrection(line: LineOf<'correction'>): Line {
    const { log, replacement, reason } = line;
    const time = Date.parse(line.time);
    const event = correctedEvent(lines, line);
    const candidates = [...types.values()].filter(
      (type) => type.kind === 'event' && type.stream === log.stream,
    );
    // Without its event, the type is the one whose schema fits.
    const type = event?.type ?? candidates.find((one) => replacement && fits(one, replacement))?.type;
    const message = replacement && type !== undefined ? { ...replacement, type } : undefined;
    const messages = [event, message].filter((one) => one !== undefined);
    const redactors = redactorsFor(messages, time);
    // Nothing says whose a discard is if its event is in the next request, so its reason may be an erased person's.
    const isInDoubt =
      !event && !replacement && candidates.length > 0 && records.some((record) => appliesAt(record, time));
    if (redactors.length === 0 && !isInDoubt) return line;
    const erased = message && redactors.reduce((one, redact) => redact.message(one), message);
    return {
      ...line,
      replacement: erased ? { version: erased.version, data: erased.data } : replacement,
      reason: reason && ERASED_TEXT,
    };
  }

  const erased = lines.map((line): Line => {
    switch (line.kind) {
      case 'event': {
        const entry = { ...line, causationId: undefined, occurredAt: Date.parse(line.time) };
        const { data, version, command, erasedFor } = redactorsFor(partsOf(entry), entry.occurredAt).reduce(
          (one, redact) => redact.entry(one),
          entry,
        );
        return { ...line, data, version, command, erasedFor };
      }
      case 'answered':
      case 'delayed':
        return redactorsFor(partsOf(sendOf(line)), Date.parse(line.time)).reduce(erasedSend, line);
      case 'correction':
        return erasedCorrection(line);
      case 'mail': {
        const message = {
          ...line.mail,
          type: line.slot.split('#')[1] ?? '',
          version: line.mail.version ?? 1,
        };
        const erased = redactorsFor([message], line.mail.time).reduce(
          (one, redact) => redact.message(one),
          message,
        );
        const { type: _type, ...mail } = erased;
        return erased === message ? line : { ...line, mail };
      }
      default:
        return line;
    }
  });
  if (records.length > 0) await noteLost(deployment, lines, erased);
  return erased;
}

/** Notes the values that the lines have lost, so that their quotes can be found in any later line. */
function noteLost(deployment: Deployment, given: readonly Line[], lines: readonly Line[]): Promise<void> {
  const lost = given.map((line, index) => lostValues(messagesOf(line), messagesOf(lines[index])));
  const ofEvents = lines.flatMap((line, index) =>
    line.kind === 'event' ? [{ log: logOf(line), values: lost[index] ?? [] }] : [],
  );
  return noteImportedValues(deployment, lost.flat(), ofEvents);
}

/** Takes the erased values out of other people's replies. Call it once the events before these lines are stored. */
export async function withoutQuotes(
  deployment: Deployment,
  lines: readonly LineOf<'answered'>[],
): Promise<LineOf<'answered'>[]> {
  const replies = await withoutImportedQuotes(
    deployment,
    lines.map((line) => ({
      command: sendOf(line),
      sentAt: Date.parse(line.time),
      reply: line.reply as Reply,
    })),
  );
  return lines.map((line, index) => ({ ...line, reply: replies[index] }));
}

/** The parts of a line that `personal` erases from. */
function messagesOf(line: Line | undefined): unknown {
  if (line?.kind === 'event') return [line.data, line.command];
  if (line?.kind === 'answered' || line?.kind === 'delayed') return line.send;
  if (line?.kind === 'correction') return line.replacement;
  return line?.kind === 'mail' ? line.mail : undefined;
}

/** Only an erasure that ended after a message's time applies, because data that a person gave later must stay. */
function appliesAt({ finishedAt }: ErasureRecord, time: number): boolean {
  return finishedAt === undefined || time <= Date.parse(finishedAt);
}

/** A store that has logs already may hold the subject's data, so it gets a job for each erasure. */
async function importRecords(runtime: Runtime, records: readonly ErasureRecord[]): Promise<void> {
  if (records.length === 0) return;
  const filled = await Promise.all(streamsIn(runtime.wiring).map((stream) => hasLogs(runtime, stream)));
  await pMap(
    records,
    async (record) =>
      filled.includes(true)
        ? write(runtime, await applyAgain(runtime, record, 'import'))
        : keepRecord(runtime, record),
    { concurrency: 10 },
  );
}

type InboxLine = LineOf<'answered' | 'delayed'>;

function sendOf({ send }: InboxLine): OutboxMessage {
  return send as unknown as OutboxMessage;
}

function erasedSend(line: InboxLine, redact: Redactor): InboxLine {
  const send = sendOf(line);
  const erased = redact.entry(send);
  if (line.kind === 'delayed')
    return { ...line, send: { ...line.send, ...erased, notBefore: line.send.notBefore } };
  const reply = redact.concerns(send) ? redact.reply(send.type, line.reply as Reply) : line.reply;
  return { ...line, send: { ...line.send, ...erased }, reply };
}

/** A correction comes just before its event, which may therefore be in the next request. */
function correctedEvent(
  lines: readonly Line[],
  { log, position }: LineOf<'correction'>,
): LineOf<'event'> | undefined {
  return lines.find(
    (line): line is LineOf<'event'> =>
      line.kind === 'event' && line.sequence === position && sameLog(logOf(line), log),
  );
}

function fits(type: MessageType, { version, data }: Pick<Versioned, 'version' | 'data'>): boolean {
  try {
    opened(type, { version, data });
    return true;
  } catch {
    return false;
  }
}
