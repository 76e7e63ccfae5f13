// Works out the messages of a step. A short list is not stored, because its function is pure. A long one is stored in
// pages, since working it out again for each page would take quadratic time.

import { LRUCache } from 'lru-cache';
import { checkedKey, upcastToStore } from '../../../core/contracts/index.ts';
import type { OutboxMessage } from '../../../core/log/index.ts';
import { getOrCreate, required } from '../../../core/ports/index.ts';
import type { Runtime } from '../../../core/runtime/index.ts';
import { jsonBytes, noteBlob, putRecord, readRecord, readValue } from '../../../core/store/index.ts';
import { BatonError } from '../../../model/errors.ts';
import type { MessageType } from '../../../model/messages.ts';
import type { RunData, SendStep } from '../../../model/workflows/steps.ts';
import { type Graph, taskStateOf } from '../machine/graph.ts';
import { keyIn } from '../runs/names.ts';
import type { Run } from '../runs/stored.ts';
import { type ListPage, listPageKey, type OpenStep, type Unsent } from '../runs/stored-steps.ts';
import { type RunUpdate, stage } from '../runs/update.ts';
import { nameInProcess, readRunData } from './data.ts';
import { type Messages, newProgress, progressOf } from './exchange.ts';
import { outboxMessageFor } from './inbox.ts';
import { assertNoPlaceholder } from './placeholders.ts';

const MAX_COMMANDS = 100_000;

/** All pages are stored in one transaction, beside the step's first messages, so they are few and their items small. */
const PAGES = { atMost: 20, minItems: 2000, inlineBytes: 10_000 };

/** A process keeps the page that it is sending for this long, so that it does not fetch it for every update. */
const KEEP_MS = 30_000;

interface Kept {
  readonly page: ListPage;
  readonly at: number;
}

const keptInProcess = new WeakMap<Runtime, LRUCache<string, Kept>>();

interface Listing {
  readonly update: RunUpdate;
  readonly graph: Graph;
  readonly step: SendStep;
  readonly open: OpenStep;
}

/** Gives the step's messages. When the step is new, this checks them all before any is sent, and sets its progress. */
export async function messagesOf(
  update: RunUpdate,
  graph: Graph,
  step: SendStep,
  open: OpenStep,
): Promise<Messages> {
  const listing = { update, graph, step, open };
  const fresh = open.letters ? undefined : await makePages(listing);
  return async (from, to) => {
    const size = pageSizeFor(progressOf(open).count);
    const messages: OutboxMessage[] = [];
    for (let number = Math.floor(from / size); number * size < to; number++) {
      const slice = (page: ListPage | undefined): OutboxMessage[] => {
        const { items, key } = required(page, 'a page of a list');
        const some = items.slice(Math.max(from - number * size, 0), to - number * size);
        return some.map((item) => outboxMessageFor(update, step.type, item, key));
      };
      messages.push(...(fresh ? slice(fresh[number]) : await fromPage(listing, number, slice)));
    }
    if (to === progressOf(open).count) keptBy(update.runtime).delete(nameInProcess(update, open));
    return messages;
  };
}

function pageSizeFor(count: number): number {
  return Math.max(PAGES.minItems, Math.ceil(count / PAGES.atMost));
}

/** Works out the list again if it is not stored, or if an erasure or a deploy has outdated it. */
async function fromPage(
  listing: Listing,
  number: number,
  slice: (page: ListPage) => OutboxMessage[],
): Promise<OutboxMessage[]> {
  const { update, step, open } = listing;
  const { runtime, run, now } = update;
  const name = nameInProcess(update, open);
  const kept = keptBy(runtime).get(name);
  if (kept?.page.number === number && now <= kept.at + KEEP_MS) return slice(kept.page);
  const keep = (page: ListPage): OutboxMessage[] => {
    const messages = slice(page);
    if (!update.isInterrupted) keptBy(runtime).set(name, { page, at: now });
    return messages;
  };
  if (progressOf(open).count > PAGES.minItems) {
    const stored = await readRecord<ListPage | undefined>(
      runtime,
      listPageKey(run, open.record.number, number),
    );
    const page = stored?.value;
    try {
      if (page?.version === step.type.version && page.erasures === run.erasures) return keep(page);
    } catch {
      // The command's schema no longer accepts these items. If it refuses the new ones too, that error is reported.
    }
  }
  return keep(required((await makePages(listing))[number], 'a page of a list'));
}

/** Works out the list and checks every item. A list of several pages is stored with the update. */
async function makePages({ update, graph, step, open }: Listing): Promise<ListPage[]> {
  const { runtime, run } = update;
  const unsent = await readUnsent(update, step, open);
  const sent = unsent ? progressOf(open).posted : 0;
  const { items, key } = await listOf(update, graph, step, unsent && [...Array(sent).fill(null), ...unsent]);
  if (open.letters && items.length !== open.letters.count) {
    const message = `its list had ${open.letters.count} items when the step began, and now has ${items.length}`;
    throw new BatonError('step-failed', message);
  }
  let first: OutboxMessage | undefined;
  const checked = Array.from(items, (item, index) => {
    if (index < sent) return null;
    const message = outboxMessageFor(update, step.type, item, key);
    first ??= message;
    return message.data;
  });
  const size = pageSizeFor(items.length);
  const pages = Array.from({ length: Math.ceil(items.length / size) }, (_, number) => ({
    number,
    items: checked.slice(number * size, (number + 1) * size),
    key,
    type: step.type.type,
    version: step.type.version,
    erasures: run.erasures,
  }));
  if (pages.length > 1) {
    const keys = pages.map(({ number }) => listPageKey(run, open.record.number, number));
    // A record's blob is removed on replacing only if this process knows of it.
    if (open.letters) for (const item of await runtime.store.getMany(keys)) if (item) noteBlob(runtime, item);
    for (const [number, pageKey] of keys.entries())
      stage(update, await putRecord(runtime, pageKey, pages[number], { inlineBytes: PAGES.inlineBytes }));
  }
  const { concurrency, onRefusal } = step;
  open.letters ??= newProgress(first, items.length, {
    concurrency,
    collects: onRefusal === 'collect' || undefined,
  });
  return pages;
}

/** The items that are left to send, if an erasure has stored them. */
async function readUnsent(
  update: RunUpdate,
  step: SendStep,
  { record, letters }: OpenStep,
): Promise<unknown[] | undefined> {
  if (!letters?.hasUnsent) return undefined;
  const key = keyIn(update.run, 'unsent', record.number);
  assertNoPlaceholder(update, key, `an item that step ${step.name} has yet to send`);
  const unsent = await readValue<Unsent | undefined>(update.runtime, key);
  return unsent && unsentIn(unsent, step.type, letters.posted);
}

/** The stored items from the index `posted` on, in the command's current version. */
export function unsentIn({ from, version, items }: Unsent, type: MessageType, posted: number): unknown[] {
  return items.slice(posted - from).map((data) => upcastToStore(type, { version, data }).data);
}

function keptBy(runtime: Runtime): LRUCache<string, Kept> {
  return getOrCreate(
    keptInProcess,
    runtime,
    () => new LRUCache({ max: 1000, maxSize: 8_000_000, sizeCalculation: (one) => jsonBytes(one) }),
  );
}

async function listOf(
  update: RunUpdate,
  graph: Graph,
  step: SendStep,
  stored?: readonly unknown[],
): Promise<Pick<ListPage, 'items' | 'key'>> {
  const run = await readRunData(update, graph, taskStateOf(graph, step.name).loop);
  const data = stored ?? listFunctionOf(graph, update.run, step)(run);
  const items = step.kind === 'each' ? data : [data];
  if (!Array.isArray(items)) throw new BatonError('invalid-data', 'its function must return a list');
  if (items.length > MAX_COMMANDS) {
    const message = `${items.length} commands are past the limit of ${MAX_COMMANDS} for a step`;
    throw new BatonError('too-many-commands', message);
  }
  return { items, key: keyOf(step, run) };
}

export function listFunctionOf(graph: Graph, { rounds }: Run, step: SendStep): SendStep['data'] {
  const { recovery } = taskStateOf(graph, step.name);
  return (recovery !== undefined && recovery.again in rounds && step.retry) || step.data;
}

export function keyOf(step: SendStep, run: RunData): string | undefined {
  const key = step.key?.(run);
  return key === undefined ? undefined : checkedKey(key, 'key');
}
