// An export can be older than an erasure, so an import erases from its lines before it stores them.

import pMap from 'p-map';
import { opened, type Versioned } from '../../core/contracts/index.ts';
import type { Reply } from '../../core/delivery/index.ts';
import { ERASED_TEXT } from '../../core/erasure/index.ts';
import { hasLogs, type OutboxMessage } from '../../core/log/index.ts';
import { distinct, groupBy } from '../../core/ports/index.ts';
import { type Deployment, type Runtime, streamsIn } from '../../core/runtime/index.ts';
import { sameLog, write } from '../../core/store/index.ts';
import type { MessageType } from '../../model/messages.ts';
import {
  applyAgain,
  type ErasureRecord,
  keepRecord,
  type PersonalTypes,
  partsOf,
  peopleIn,
  personalTypes,
  type Redactor,
  readErasures,
  redactor,
} from '../erasure/index.ts';
import { logOf } from './history.ts';
import type { Line, LineOf } from './lines.ts';

/** Stores the records of erasures among the lines, and returns the lines without the data of anyone who was erased. */
export async function withoutErased(
  { runtime, app }: Deployment,
  lines: readonly Line[],
): Promise<readonly Line[]> {
  const types = personalTypes(app);
  const given = lines.flatMap((line) => (line.kind === 'erasure' ? [line] : []));
  if (types.size === 0 && given.length === 0) return lines;
  const known = await readErasures(runtime);
  const ids = new Set(known.map(({ id }) => id));
  const fresh = given.filter(({ id }) => !ids.has(id)).map(({ kind: _kind, ...record }) => record);
  await importRecords(runtime, fresh);
  const byDigest = new Map(
    groupBy<ErasureRecord>([...known, ...fresh], ({ digest }) => digest).map((own) => [own[0].digest, own]),
  );

  /** Only erasures that ended after the message's time apply, because data that a person gave later must stay. */
  function redactorsFor(messages: readonly Versioned[], time: number): Redactor[] {
    return distinct(messages.flatMap((message) => peopleIn(types, message)))
      .flatMap((digest) => byDigest.get(digest) ?? [])
      .filter(({ finishedAt }) => finishedAt === undefined || time <= Date.parse(finishedAt))
      .map(({ digest, from }) => redactor(types, digest, from));
  }

  return lines.map((line): Line => {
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
      case 'correction': {
        const type = line.replacement && typeOfCorrected(types, lines, line);
        if (!line.replacement || !type) return line;
        const message = { ...line.replacement, type };
        const erased = redactorsFor([message], Date.parse(line.time)).reduce(
          (one, redact) => redact.message(one),
          message,
        );
        if (erased === message) return line;
        return {
          ...line,
          replacement: { version: erased.version, data: erased.data },
          reason: line.reason && ERASED_TEXT,
        };
      }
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

/** A correction comes just before its event. If that is in the next request, the type is the one whose schema fits. */
function typeOfCorrected(
  types: PersonalTypes,
  lines: readonly Line[],
  { log, position, replacement }: LineOf<'correction'>,
): string | undefined {
  const event = lines.find(
    (line) => line.kind === 'event' && line.sequence === position && sameLog(logOf(line), log),
  );
  if (event?.kind === 'event') return event.type;
  return [...types.values()].find(
    (type) => type.kind === 'event' && type.stream === log.stream && replacement && fits(type, replacement),
  )?.type;
}

function fits(type: MessageType, { version, data }: Pick<Versioned, 'version' | 'data'>): boolean {
  try {
    opened(type, { version, data });
    return true;
  } catch {
    return false;
  }
}
