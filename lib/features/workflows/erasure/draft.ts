import { type Erasure, type Finding, type QuotingReply, replaceRecord } from '../../../core/erasure/index.ts';
import type { Item } from '../../../core/ports/index.ts';
import type { Deployment } from '../../../core/runtime/index.ts';
import { itemsIn, putRecord, recordOf, rereading } from '../../../core/store/index.ts';
import { keyIn, type RunName, runPartition } from '../runs/names.ts';
import type { Run } from '../runs/stored.ts';
import type { Versioned } from '../runs/stored-steps.ts';

/** One visit of an erasure to a run and the runs that it has called. */
export interface Visit {
  readonly deployment: Deployment;
  readonly erasure: Erasure;
  /** By `where`, so that a pass which is repeated after a lost race counts once. */
  readonly findings: Map<string, Finding>;
  /** The key of the subject's inbox message that led here, if a run sent it. */
  readonly sent?: string;
  /** Only what the subject gave as a caller led here, or a reply that quotes them, so the run's other texts stay. */
  readonly asCaller?: boolean;
  /** The replies that led here, by the key of their command. */
  readonly replies?: ReadonlyMap<string, QuotingReply>;
}

/** An item of a run. `value` and `body` are replaced, and `saveDraft` stores what differs. */
export interface Part<T = unknown> {
  readonly item: Item;
  readonly stored: unknown;
  value: T;
  body?: string;
}

/** All that is stored of one run, by sort key. A message can be buffered before there is a run. */
export interface RunDraft {
  readonly name: RunName;
  readonly run?: Part<Run>;
  readonly parts: Map<string, Part>;
}

/** The run is read first, so that its revision covers whatever the mediator has written to the other items. */
export function readDraft({ deployment: { runtime } }: Visit, name: RunName): Promise<RunDraft> {
  async function partOf<T>(item: Item): Promise<Part<T>> {
    const { value } = await recordOf<T>(runtime, item);
    return { item, stored: value, value, body: item.body };
  }

  return rereading(async () => {
    const first = await runtime.store.get(keyIn(name, 'run'));
    const parts = new Map<string, Part>();
    for await (const item of itemsIn(runtime, runPartition(name)))
      if (item.sk !== 'run') parts.set(item.sk, await partOf(item));
    return { name, run: first && (await partOf<Run>(first)), parts };
  });
}

export function partAt<T>({ name, parts }: RunDraft, kind: string, number?: number): Part<T> | undefined {
  return parts.get(keyIn(name, kind, number).sk) as Part<T> | undefined;
}

export function partsOfKind<T>({ parts }: RunDraft, kind: string): Part<T>[] {
  return [...parts.values()].filter(({ item }) => item.sk.startsWith(`${kind}#`)) as Part<T>[];
}

/** Whether the workflow's functions read this item. */
export function isRunData({ item }: Part): boolean {
  return /^(input$|step#|replies#)/.test(item.sk);
}

/** The input, and the results of the steps that began before this one and have ended. */
export function dataBefore(draft: RunDraft, step: number): Part[] {
  return [...draft.parts.values()].filter((part) => {
    if (!isRunData(part)) return false;
    const [, number] = part.item.sk.split('#');
    return (
      number === undefined || (Number(number) < step && partAt(draft, 'step', Number(number)) !== undefined)
    );
  });
}

/** The data in the value of such an item. */
export function dataIn(value: unknown): unknown {
  return (value as Versioned | undefined)?.data;
}

/** Each step of a long run asks about all the items before it, so a value is compared only once. */
const compared = new WeakMap<Part, { value: unknown; differs: boolean }>();

export function hasChanged(part: Part): boolean {
  const { item, stored, value, body } = part;
  if (body !== item.body || value === stored) return body !== item.body;
  const last = compared.get(part);
  if (last && last.value === value) return last.differs;
  const differs = JSON.stringify(value) !== JSON.stringify(stored);
  compared.set(part, { value, differs });
  return differs;
}

/**
 * Stores each changed item together with the run, whose `erasures` tells warm processes that their copies are old.
 * Returns false if another writer came first. `isShared` keeps another person's data out of the subject's export.
 */
export async function saveDraft(
  { deployment: { runtime }, erasure, findings }: Visit,
  { name, run, parts }: RunDraft,
  isShared: boolean,
): Promise<boolean> {
  // The run's data goes last, because what was made from it is found by comparing its old form with the new.
  const changed = [...parts.values()]
    .filter(hasChanged)
    .sort((a, b) => Number(isRunData(a)) - Number(isRunData(b)));
  let { revision: expect = 0 } = run?.item ?? {};
  let { erasures = 0 } = run?.value ?? {};
  for (const part of run && hasChanged(run) ? [...changed, run] : changed) {
    const { item, stored, value, body } = part;
    const where = `${name.workflow}/${run?.value.key ?? name.id} ${item.sk.replace(/#0*/g, ' ')}`;
    const data = isShared ? undefined : part === run ? { failure: (stored as Run).failure } : stored;
    findings.set(where, { place: item.sk.startsWith('task#') ? 'tasks' : 'runs', where, data });
    if (erasure.dryRun) continue;
    const next = run && { ...run.value, erasures: ++erasures };
    const isStored =
      run && part === run
        ? await replaceRecord(runtime, { ...run.item, revision: expect }, next)
        : await replaceRecord(runtime, item, value, { body }, [
            ...(run
              ? [
                  await putRecord(runtime, run.item, next, {
                    expect,
                    indexes: run.item.indexes,
                    expires: run.item.expires,
                  }),
                ]
              : []),
          ]);
    if (!isStored) return false;
    expect++;
  }
  return true;
}
