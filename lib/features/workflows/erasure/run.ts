import { ERASED_TEXT } from '../../../core/erasure/index.ts';
import { CONFLICT, retryOnConflict } from '../../../core/store/index.ts';
import { everyStep, type Step } from '../../../model/workflows/steps.ts';
import { workflowsOf } from '../machine/declared.ts';
import { graphOf } from '../machine/graph.ts';
import { type RunName, runName } from '../runs/names.ts';
import { stepRecordOf } from '../runs/run.ts';
import type { StepRecord, Undo, Versioned } from '../runs/stored-steps.ts';
import type { Task } from '../runs/stored-tasks.ts';
import { evaluate } from '../steps/data.ts';
import { MAX_TITLE } from '../steps/wait.ts';
import { type Derived, derive, isDoubtful, type KnownRun } from './derived.ts';
import {
  hasChanged,
  type Part,
  partAt,
  partsOfKind,
  type RunDraft,
  readDraft,
  saveDraft,
  type Visit,
} from './draft.ts';
import { copyCalledFailure, copyCallersFailure, eraseRewordedReasons } from './failure.ts';
import { withoutFreeText } from './free-text.ts';
import { erasedReason, eraseHolds } from './holds.ts';
import { hasShiftedResults, noteShiftedResults, noteShortenedLists } from './lists.ts';
import { lostIn } from './lost-values.ts';
import { withoutLostWords } from './lost-words.ts';
import { noteNullCopies } from './null-replies.ts';
import {
  earlierRunOf,
  isAboutSeveral,
  mayHaveSeenSubject,
  type OwnedRun,
  originsOf,
  ownerOf,
} from './owners.ts';
import { emptyListPages, erasePagesOf, eraseResultPages, resultPagesOf } from './pages.ts';
import { noteOtherPicks } from './picks.ts';
import { noteChanges, noteFields, notePlaceholders } from './placeholders.ts';
import { eraseQuotesIn } from './quotes.ts';
import { isOthersToo, type Remaking, remadeData, remadeTask, type Sparing } from './remake.ts';
import { sentIndex, withoutReplies } from './replies.ts';
import { keepUnsentItems } from './unsent.ts';

/** What a caller passes to the run that it has called. */
interface Call extends Remaking {
  /** The run that began the calls is the subject's. Unlike `owner`, this does not depend on what led to it. */
  readonly isOwn: boolean;
  /** Left out if the stored input can have nothing of the subject. */
  readonly input?: Derived;
  /** The caller's reason for failing, unless the call belongs to an earlier run of its key. */
  readonly failure?: string;
  /** The runs of this family that have been read. */
  readonly family: RunDraft[];
}

interface Erasing extends Omit<Call, 'input' | 'failure' | 'lostIn' | 'isInput'> {
  readonly visit: Visit;
  readonly draft: RunDraft;
  readonly known?: KnownRun;
  readonly earlier: readonly OwnedRun[];
}

/** Erases a run and the runs that it has called, in the order in which their data came about. Returns its result. */
export function eraseRun(visit: Visit, name: RunName, call?: Call): Promise<Versioned | undefined> {
  const { deployment, erasure } = visit;
  const workflow = workflowsOf(deployment.app).find(
    ({ definition }) => definition.name === name.workflow,
  )?.definition;
  return retryOnConflict(async () => {
    const draft = await readDraft(visit, name);
    const run = draft.run?.value;
    const graph = workflow?.versions.map(graphOf).find(({ shape }) => shape === run?.shape);
    const input = partAt<Versioned>(draft, 'input');
    const { start, earlier } = await originsOf(visit, draft, workflow);
    const isAbout = input && start && erasure.concerns({ version: 1, ...input.value, type: start.type });
    const owner = call?.owner ?? ownerOf(visit, input && start, Boolean(isAbout));
    const isShared = call?.isShared ?? isAboutSeveral(visit, start, input?.value);
    const known = run &&
      workflow &&
      graph && { visit, draft, run, workflow, graph, isOthersToo: isOthersToo({ owner, isShared }) };

    if (input && call?.input) {
      input.value = remadeData(
        { ...call, isInput: true },
        input.value,
        call.input,
        workflow?.input,
        start?.version,
      );
      if (isDoubtful(call.input)) noteChanges(draft, input);
    }
    if (input && start) input.value = erasedAs(visit, start.type, input.value);
    for (const part of partsOfKind<Versioned>(draft, 'mail'))
      part.value = erasedAs(visit, part.item.sk.split('#')[1] ?? '', part.value);
    for (const part of partsOfKind<Undo>(draft, 'undo'))
      part.value = { ...part.value, sends: part.value.sends?.map((send) => erasure.erase(send) ?? send) };
    const withoutQuotes = await eraseQuotesIn(visit, draft, graph);
    if (visit.asCaller) copyCallersFailure(draft, call?.failure);
    const isOwn = call?.isOwn ?? Boolean(isAbout);
    const losesQuotes = visit.replies || partsOfKind(draft, 'task').some(hasChanged);
    const family = call?.family ?? [];
    family.push(draft);
    const sparing: Sparing | undefined =
      !isOwn && (losesQuotes || run?.hasLostQuote || call?.sparing)
        ? {
            isForQuote: Boolean(visit.asCaller),
            withoutQuotes,
            withoutWords: (text) => withoutLostWords(text, draft, family),
          }
        : undefined;
    const erasing: Erasing = { visit, draft, known, owner, isShared, isOwn, sparing, family, earlier };
    if (input) await noteChangedLists(known, input, 0);
    for (const part of partsOfKind<Versioned | undefined>(draft, 'step')) await eraseStep(erasing, part);
    await eraseResultPages(visit, draft, owner === 'subject');
    // An open step has no item yet, but its task or its called run is stored.
    for (const { record } of Object.values(run?.open ?? {})) await eraseStarted(erasing, record);
    const result = partAt<Versioned | undefined>(draft, 'result');
    // A run that starts again empties the result of the one before.
    if (result?.value) {
      const again = await derive(known, undefined, (data) => graph?.result?.(data), Boolean(sparing));
      result.value = remadeData(remakingIn(erasing), result.value, again);
      if (isDoubtful(again)) noteChanges(draft, result);
    }
    emptyListPages(visit, draft);
    await keepUnsentItems(visit, draft, known);
    if (sparing) notePlaceholders(visit, draft);
    if (sparing?.isForQuote) await eraseRewordedReasons(visit, draft, known, sparing);
    if (draft.run && run && !run.expired && !visit.asCaller) {
      const { failure, trouble } = run;
      draft.run.value = {
        ...draft.run.value,
        failure: failure && ERASED_TEXT,
        trouble: trouble && { ...trouble, message: erasedReason(trouble.message) },
      };
      await eraseHolds(visit, run);
    }
    return (await saveDraft(visit, draft, owner !== 'subject')) ? result?.value : CONFLICT;
  });
}

/** In a run about the subject alone, no item can be taken for another person's. */
async function noteChangedLists(known: KnownRun | undefined, message: Part, step: number): Promise<void> {
  if (!known?.isOthersToo) return;
  noteShortenedLists(known, message);
  await noteOtherPicks(known, message, step);
}

/** A run's copy of an event or a signal. */
function erasedAs<T extends Versioned>(visit: Visit, type: string, stored: T): T {
  const { version = 1, data, erasedFor, caller } = stored;
  const erased = visit.erasure.erase({ type, version, data, erasedFor, caller });
  if (!erased) return stored;
  return {
    ...stored,
    version: erased.version,
    data: erased.data,
    erasedFor: erased.erasedFor,
    caller: erased.caller,
  };
}

/** Whose run a step belongs to, whether what its functions made must be made again, and how. */
function runOf(erasing: Erasing, step: StepRecord): Remaking & { isDue: boolean } {
  const { visit, draft, earlier } = erasing;
  const run = earlierRunOf(draft, earlier, step);
  if (!run) return { ...remakingIn(erasing, step), isDue: true };
  const { owner } = run;
  const sparing = visit.asCaller ? erasing.sparing : undefined;
  const isDue = mayHaveSeenSubject(visit, draft, run, step);
  if (owner === 'subject') return { owner, isShared: false, sparing, isDue };
  return { ...remakingIn({ ...erasing, owner, isShared: false, sparing }, step), isDue };
}

function remakingIn(
  { visit, draft, family, owner, isShared, sparing }: Erasing,
  step?: StepRecord,
): Remaking {
  return { owner, isShared, sparing, lostIn: (kept) => lostIn(visit, draft, family, kept, step?.number) };
}

async function eraseStep(erasing: Erasing, part: Part<Versioned | undefined>): Promise<void> {
  const { visit, draft, earlier } = erasing;
  const record = stepRecordOf(part.item);
  const { owner } = earlierRunOf(draft, earlier, record) ?? erasing;
  const { kind, type = '', refusal } = record;
  const isConcerned =
    owner === 'subject' ||
    (kind === 'call' && !visit.asCaller) ||
    sentIndex(visit, draft.name, record) !== undefined;
  if (refusal && (isConcerned || owner === 'nobody'))
    part.body = JSON.stringify({ ...record, refusal: { code: refusal.code, detail: ERASED_TEXT } });
  if (kind === 'wait' && part.value) {
    part.value = erasedAs(visit, type, part.value);
    await noteChangedLists(erasing.known, part, record.number);
  }
  if (part.value?.pages) await erasePagesOf(visit, draft, record, owner === 'subject');
  else if ((kind === 'send' || kind === 'each') && part.value)
    part.value = await withoutReplies(visit, draft.name, {
      record,
      result: part.value,
      isTheirs: owner === 'subject',
    });
  noteNullCopies(draft, part.value?.pages ? resultPagesOf(draft, record.number) : [part]);
  if (kind === 'each' && erasing.known?.isOthersToo) await noteShiftedResults(erasing.known, record);
  const started = await eraseStarted(erasing, record, part.value);
  if (started && part.value) part.value = started;
  if (!record.run) return;
  const { workflow, key } = record.run;
  const called = erasing.family.findLast(
    ({ name, run }) => name.workflow === workflow && run?.value.key === key,
  );
  if (called?.run?.value.placeholders?.result) noteChanges(draft, part);
  if (refusal && visit.asCaller) copyCalledFailure(draft, part, called?.run?.value);
}

/** Erases the task or the run that a step has started, and returns what the step's result then is. */
async function eraseStarted(
  erasing: Erasing,
  record: StepRecord,
  stored?: Versioned,
): Promise<Versioned | undefined> {
  const { visit, draft, known, earlier, isOwn, family } = erasing;
  const step = known && everyStep(known.graph.blocks).find(({ name }) => name === record.name);
  if (record.kind === 'ask') {
    const task = await eraseTask(erasing, record, step);
    return task && { data: { answer: task.answer, by: task.by, caller: task.caller } };
  }
  if (record.kind !== 'call' || !record.run) return undefined;
  const { isDue, ...remaking } = runOf(erasing, record);
  const { sparing } = remaking;
  const input = isDue
    ? await derive(
        known,
        record,
        (data) => (step?.kind === 'call' ? step.input(data) : null),
        Boolean(sparing),
      )
    : undefined;
  const first = family.length;
  const result = await eraseRun(visit, runName(record.run.workflow, record.run.key), {
    ...remaking,
    isOwn,
    input,
    failure: earlierRunOf(draft, earlier, record) ? undefined : draft.run?.value.failure,
    family,
  });
  // The called run may return its results, which its caller may pair with the same list.
  if (family.slice(first).some(hasShiftedResults)) noteFields(draft, 'order', record.number, ['']);
  // A called run that has expired has no result to take, and its caller's copy cannot be made again.
  return { data: (result ? result.data : sparing?.withoutQuotes(stored?.data)) ?? null };
}

async function eraseTask(
  erasing: Erasing,
  record: StepRecord,
  step: Step | undefined,
): Promise<Task | undefined> {
  const { visit, draft, known } = erasing;
  const { isDue, ...remaking } = runOf(erasing, record);
  const { owner, sparing } = remaking;
  const part = partAt<Task>(draft, 'task', record.number);
  if (!part) return undefined;
  const ask = step?.kind === 'ask' ? step : undefined;
  const title = await derive(
    known,
    record,
    (data) => ask && String(evaluate(ask.title, data)).slice(0, MAX_TITLE),
    Boolean(sparing),
  );
  const data = await derive(known, record, (run) => ask?.data?.(run), Boolean(sparing));
  const task = isDue ? remadeTask(remaking, part.value, title, data) : part.value;
  const { answer } = task;
  const caller = task.caller && visit.erasure.eraseCaller(task.caller);
  const hasText = answer !== undefined && (owner !== 'other' || caller !== undefined);
  part.value = {
    ...task,
    ...(hasText && { answer: withoutFreeText(answer, ask?.answer) }),
    ...(caller && { caller, by: `caller:${caller.id}` }),
  };
  return part.value;
}
