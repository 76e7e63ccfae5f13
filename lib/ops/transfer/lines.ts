import * as z from 'zod/mini';
import { limits } from '../../core/ports/index.ts';
import { isoTime as time } from '../../http/parameters.ts';
import type { Caller } from '../../model/auth.ts';
import { MAX_KEEP_DAYS } from '../../model/keep.ts';

/** The version of the export's file format. */
export const EXPORT_FORMAT = 1;

const fits = (bytes: number) => (text: string) => Buffer.byteLength(text) <= bytes;
const text = (bytes: number): z.ZodMiniString<string> =>
  z.string().check(z.minLength(1), z.refine(fits(bytes), `is past the limit of ${bytes} bytes`));

const digits = z.pipe(z.int(), z.transform(String));
const key = z.union([text(limits.keyBytes), digits], 'must be text, or a whole number of up to 15 digits');
/** An id that Baton made contains a key, so an id may be longer than a key. */
const id = text(1000);
const name = z.string().check(z.regex(/^[\w.-]{1,200}$/));
const stream = z
  .string()
  .check(z.regex(/^([\w-]{1,100}(\.[\w-]{1,100})?|topic:[\w.-]{1,100})$/, "is not a stream's name"));
const count = z.int().check(z.minimum(0));
const ordinal = z.int().check(z.minimum(1));
const data = z.unknown().check(z.refine((value) => value !== undefined, 'is required'));
const log = z.object({ stream, key });
/** The app's own fields of a caller are kept as they are. */
const caller: z.ZodMiniOptional<z.ZodMiniType<Caller>> = z.optional(z.looseObject({ id: z.string() }));

const digest = z.string().check(z.regex(/^[0-9a-f]{32}$/));
const erasedFor = z.optional(z.readonly(z.array(digest)));

const message = {
  type: key,
  version: ordinal,
  data,
  source: key,
  hops: z._default(count, 0),
  quiet: z.optional(z.boolean()),
  heardBy: z.optional(z.record(name, z.boolean())),
  erasedFor,
};

const send = z.looseObject({
  ...message,
  kind: z.enum(['event', 'command']),
  to: name,
  caller,
  target: z.object({ stream: z.string(), key }),
});

const schemas = {
  header: z.object({
    kind: z.literal('header'),
    format: z.literal(EXPORT_FORMAT, `must be ${EXPORT_FORMAT}. A higher one needs a newer baton-events.`),
    time,
  }),
  /** The record of an erasure. These lines come first, so that an import applies them to all that follows. */
  erasure: z.object({
    kind: z.literal('erasure'),
    id: name,
    digest,
    by: text(2048),
    requestedAt: time,
    finishedAt: z.optional(time),
    from: z.optional(z.object({ app: name, until: z.number(), sameSubjects: z.optional(z.boolean()) })),
  }),
  /** Another app that has been given events of these types. */
  reader: z.object({ kind: z.literal('reader'), app: name, types: z.array(name) }),
  topic: z.object({
    kind: z.literal('topic'),
    name,
    partitions: ordinal,
    schema: z.optional(z.unknown()),
    keep: z.optional(z.object({ days: ordinal.check(z.maximum(MAX_KEEP_DAYS)) })),
  }),
  /** A topic's partition has lost its events up to `sequence`. It comes before the events that are left. */
  expired: z.object({ kind: z.literal('expired'), topic: name, partition: count, sequence: ordinal, time }),
  /** A command that has expired, or a source's handled event, so that a repeat does not run again after an import. */
  'expired-command': z.object({ kind: z.literal('expired-command'), to: name, key, time }),
  /** An event as readers see it, but never upcast. For a topic's copy, `log` is the partition that holds the copy. */
  event: z
    .object({
      kind: z.literal('event'),
      ...message,
      id,
      stream: key,
      key,
      sequence: ordinal,
      time,
      correlationId: id,
      causationId: z.nullable(id),
      command: z.optional(z.object({ type: key, version: ordinal, data, caller, erasedFor })),
      ownerSequence: z.optional(ordinal),
      sortedAfter: z.optional(count),
      late: z.optional(z.boolean()),
      log: z.optional(log),
    })
    .check(
      z.refine((line) => line.log || stream.safeParse(line.stream).success, {
        path: ['stream'],
        error: "is not a stream's name",
      }),
    ),
  correction: z.object({
    kind: z.literal('correction'),
    subscriber: name,
    log,
    position: ordinal,
    number: ordinal,
    replacement: z.optional(z.object({ version: ordinal, data })),
    by: z.string(),
    rule: z.optional(z.string()),
    reason: z.optional(z.string()),
    time,
  }),
  id: z.object({
    kind: z.literal('id'),
    scope: z.enum(['event', 'request']),
    id,
    fingerprint: key,
    places: z.array(z.extend(log, { sequence: ordinal })),
  }),
  /** A command from the API with its reply, so that its `Idempotency-Key` still gets that reply after an import. */
  answered: z.object({ kind: z.literal('answered'), key, time, send, reply: data }),
  /** A delayed message that is not delivered yet. An import delivers no other kind of line. */
  delayed: z.object({ kind: z.literal('delayed'), key, time, send: z.extend(send, { notBefore: count }) }),
  /** An event or a signal that a workflow buffers for a run that has not started. */
  mail: z.object({
    kind: z.literal('mail'),
    workflow: name,
    run: digest,
    slot: z.string().check(z.regex(/^mail#[\w.#-]{1,200}$/)),
    mail: z.looseObject({ number: ordinal, version: z.optional(ordinal), data, caller, time: count }),
    expires: z.optional(count),
  }),
  /** A workflow run that has ended, without its data, so that its key does not start another after an import. */
  'ended-run': z.object({
    kind: z.literal('ended-run'),
    workflow: name,
    key,
    mediator: name,
    status: z.enum(['succeeded', 'compensated', 'failed']),
    cancelled: z.optional(z.literal(true)),
    notUndone: z.optional(z.array(z.string())),
    startedAt: count,
    endedAt: count,
    steps: count,
    number: ordinal,
    provenance: z.object({ correlationId: z.optional(id), causationId: z.optional(id), hops: count }),
  }),
  /** How far readers had come in each partition of a topic. These lines keep the order that they saw. */
  order: z.object({ kind: z.literal('order'), topic: name, positions: z.array(count) }),
  /** A file without this line was cut short. The line also counts the work that stays behind. */
  end: z.object({ kind: z.literal('end'), openIncidents: count, runsInFlight: count }),
};

const { header, ...others } = schemas;

export const lineSchema = z.discriminatedUnion('kind', [header, ...Object.values(others)], {
  error: 'is not a line of `baton export`',
});

export type LineOf<Kind extends keyof typeof schemas> = z.output<(typeof schemas)[Kind]>;

/** One line of an export. */
export type Line = LineOf<keyof typeof schemas>;
