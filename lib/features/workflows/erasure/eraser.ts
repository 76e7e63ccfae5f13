import { opened } from '../../../core/contracts/index.ts';
import {
  type Eraser,
  type EraserStep,
  type Erasure,
  type Finding,
  isFirstVisit,
  type QuotingReply,
  type SubjectLog,
  type SubjectMessage,
} from '../../../core/erasure/index.ts';
import { groupBy } from '../../../core/ports/index.ts';
import type { Deployment } from '../../../core/runtime/index.ts';
import { readValue } from '../../../core/store/index.ts';
import type { Workflow } from '../../../model/workflows/workflow.ts';
import { workflowsOf } from '../machine/declared.ts';
import { awaitingKeys } from '../runs/buffer.ts';
import { keyIn, type RunName, runName, runPartition } from '../runs/names.ts';
import { readRun } from '../runs/run.ts';
import { runOfInboxKey, type Versioned } from '../runs/stored-steps.ts';
import { type AnswersState, nextAnsweredRuns, runLists } from './answers.ts';
import type { Visit } from './draft.ts';
import { holdEntries } from './holds.ts';
import { noteNullReply } from './null-replies.ts';
import { eraseRun } from './run.ts';
import { indexItem, nextNotedRuns } from './stranded.ts';

type State = { readonly noted: string } | AnswersState;

/** Erases the runs that a subject's messages have started or reached, those that sent one, and those that they answered. */
export const workflowEraser: Eraser<State> = {
  lists: runLists,
  indexItem,
  entries: holdEntries,
  beforeNullReply: noteNullReply,
  inLog: eraseRuns,
  inReplies: eraseQuotingRuns,
  step: eraseListed,
};

async function eraseRuns(
  deployment: Deployment,
  erasure: Erasure,
  { log, messages, sent }: SubjectLog,
): Promise<Finding[]> {
  const workflows = workflowsOf(deployment.app).map(({ definition }) => definition);
  const reachedBy = (some: readonly SubjectMessage[]): RunName[] =>
    some.flatMap((message) => workflows.flatMap((one) => runsReached(one, message)));
  const sender = messages.some(({ entry }) => entry.to) ? runOfInboxKey(log.key) : undefined;
  const found: Finding[] = [];
  if (sender) {
    // One visit to the subject's own run erases the replies to all their commands, of which there may be thousands.
    const isOwn = await isOwnRun(deployment, erasure, await firstCaller(deployment, sender));
    found.push(...(await visitRun({ deployment, erasure, sent: isOwn ? undefined : log.key }, sender)));
  }
  for (const name of reachedBy(messages)) found.push(...(await visitRun({ deployment, erasure }, name)));
  for (const name of reachedBy(sent))
    found.push(...(await visitRun({ deployment, erasure, asCaller: true }, name)));
  return found;
}

async function eraseQuotingRuns(
  deployment: Deployment,
  erasure: Erasure,
  replies: readonly QuotingReply[],
): Promise<Finding[]> {
  const sent = replies.flatMap((reply) => {
    const run = runOfInboxKey(reply.log.key);
    return run ? [{ run, reply }] : [];
  });
  const found: Finding[] = [];
  for (const group of groupBy(sent, ({ run }) => runPartition(run))) {
    const own = new Map(group.map(({ reply }) => [reply.log.key, reply]));
    found.push(...(await visitRun({ deployment, erasure, asCaller: true, replies: own }, group[0].run)));
  }
  return found;
}

async function eraseListed(
  deployment: Deployment,
  erasure: Erasure,
  state: State | undefined,
): Promise<EraserStep<State>> {
  if (state && !('noted' in state)) return eraseAnswers(deployment, erasure, state);
  const { runs, last } = await nextNotedRuns({ deployment, erasure, findings: new Map() }, state?.noted);
  const found: Finding[] = [];
  for (const { name, asCaller } of runs)
    found.push(...(await visitRun({ deployment, erasure, ...(asCaller && { asCaller }) }, name)));
  return { found, state: last === undefined ? {} : { noted: last } };
}

async function eraseAnswers(
  deployment: Deployment,
  erasure: Erasure,
  state: AnswersState,
): Promise<EraserStep<AnswersState>> {
  const { runs, next } = await nextAnsweredRuns(deployment.runtime, erasure.digest, state);
  const found: Finding[] = [];
  for (const name of runs) found.push(...(await visitRun({ deployment, erasure, asCaller: true }, name)));
  return { found, state: next };
}

async function visitRun(visit: Omit<Visit, 'findings'>, name: RunName): Promise<Finding[]> {
  const { deployment, erasure, sent, asCaller, replies } = visit;
  const reason = `${sent} ${asCaller} ${[...(replies?.keys() ?? [])]}`;
  if (!isFirstVisit(erasure, `led to ${runPartition(name)} ${reason}`)) return [];
  const first = await firstCaller(deployment, name);
  if (!isFirstVisit(erasure, `${runPartition(first)} ${reason}`)) return [];
  const findings = new Map<string, Finding>();
  await eraseRun({ ...visit, findings }, first);
  // A dry run changes nothing, so it finds the same again by each way that leads to the run.
  return [...findings.values()].filter(({ where }) => isFirstVisit(erasure, `found ${where}`));
}

function runsReached(workflow: Workflow, { envelope, entry }: SubjectMessage): RunName[] {
  const type = workflow.on.find((one) => one.type === envelope.type);
  if (!type || entry.origin) return [];
  const keys = type.type === workflow.start?.type ? [envelope.key] : [];
  try {
    keys.push(...awaitingKeys(workflow, opened(type, envelope)));
  } catch {
    // The workflow fails on this message in the same way, so it has not buffered it.
  }
  return keys.map((key) => runName(workflow.name, key));
}

/** Whether the run's input is about the subject, and its key has had no earlier run, which could be another person's. */
async function isOwnRun({ runtime, app }: Deployment, erasure: Erasure, name: RunName): Promise<boolean> {
  const start = workflowsOf(app).find(({ definition }) => definition.name === name.workflow)?.definition
    .start;
  const [run, input] = await Promise.all([
    readRun(runtime, name),
    readValue<Versioned>(runtime, keyIn(name, 'input')),
  ]);
  if (!start || !run || !input || run.value.again) return false;
  return erasure.concerns({ version: 1, ...input, type: start.type });
}

/** A called run gets its input from its caller and gives its result back, so the whole family is erased together. */
async function firstCaller(deployment: Deployment, name: RunName): Promise<RunName> {
  const parent = (await readRun(deployment.runtime, name))?.value.parent;
  return parent ? firstCaller(deployment, parent) : name;
}
