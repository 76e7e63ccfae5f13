// The job of an erasure. It checks that everything can be erased, erases in rounds until one changes nothing, and then
// tells the app. See core/erasure/eraser.ts for why it works in rounds.

import { type Finding, NO_NOTES, notesOf, packVisited, unpackVisited } from '../../core/erasure/index.ts';
import type { Job, JobKind, JobStep } from '../../core/jobs/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import { sum } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { putRecord, readValue, write } from '../../core/store/index.ts';
import { PermanentError } from '../../model/errors.ts';
import { NOT_REACHED } from '../../model/personal.ts';
import { announce } from './announce.ts';
import { eraseLogBlobs } from './blobs.ts';
import { correctionLists, eraseCorrections } from './corrections.ts';
import { personalStreams } from './index-lists.ts';
import { type IndexState, indexStep } from './indexing.ts';
import { eraseLogs } from './logs.ts';
import { assertComplete, takeErasedEvents } from './owners.ts';
import { advance, type Erasers, eraserStages, erasersIn, newPass, type Pass, type Stages } from './pass.ts';
import { QUOTE_STAGES, removeNotes } from './quotes.ts';
import { removeOldBlobs, removeUnusedBlobs } from './record-blobs.ts';
import { keepRecord } from './records.ts';
import { eraseRequests } from './requests.ts';
import {
  begunKey,
  type ErasureParams,
  type ErasureRecord,
  type ErasureResult,
  type ErasureState,
} from './stored.ts';
import { secondsLeft, startWait } from './waiting.ts';

const STEP = { ms: 10_000, calls: 100 };
const MAX_ROUNDS = 50;
const PLACES_NAMED = 100;
const PLACES_REMEMBERED = 10_000;
const KEEP_BEGUN_SECONDS = 90 * 86_400;

/**
 * A failing handler or a repeated command goes on writing these after the data is gone. They can hold the data only
 * for a while after it was last seen, so they prolong an erasure by no more than `ECHO_ROUNDS`.
 */
const ECHOES = ['errors', 'replies', 'quotes'];
const ECHO_ROUNDS = 2;

const START: ErasureState = { phase: 'check', round: 1, erasedIn: 1, changedIn: 1, steps: 0 };

type ErasureJob = Job<ErasureParams, ErasureState>;

function stagesOf(
  { phase, round, roundAt = 0 }: ErasureState,
  { dryRun }: ErasureParams,
  erasers: Erasers,
): Stages {
  let streams: Promise<string[]> | undefined;
  async function index({ deployment }: Pass, state: IndexState | undefined) {
    streams ??= personalStreams(deployment, erasersIn(erasers));
    return indexStep(deployment, await streams, [...erasersIn(erasers), correctionLists], state);
  }
  const stored = { logs: eraseLogs, blobs: eraseLogBlobs };
  const derived = { corrections: eraseCorrections, ...eraserStages(erasers), ...QUOTE_STAGES };
  const notes = (pass: Pass, from?: string) => removeNotes(pass, roundAt, from);
  if (phase === 'announce') return { notes, 'unused blobs': removeUnusedBlobs, announce };
  if (phase === 'check')
    return { index, requests: eraseRequests, ...stored, announce, ...(dryRun && { ...derived, notes }) };
  // A staged request moves into its logs and is deleted, so it is read before they are.
  return {
    requests: eraseRequests,
    ...(round === 1 ? { 'old blobs': removeOldBlobs } : { index }),
    ...stored,
    ...derived,
  };
}

export function erasureJob(erasers: Erasers): JobKind<ErasureParams, ErasureState> {
  return async (deployment, job) => {
    const { runtime } = deployment;
    const { id, params } = job;
    let state = job.state ?? START;
    const left = state.wait ? secondsLeft(deployment, state.wait) : 0;
    if (left > 0) return { waitSeconds: left };
    let result = (job.result as ErasureResult | undefined) ?? { found: {}, places: [] };
    if (!job.state) result = withFindings(result, await takeErasedEvents(deployment, id, params));
    const { phase, round, steps } = state;
    const isRepeat = phase === 'erase' && (await hasBegun(runtime, id, steps));
    const counts = params.dryRun || phase === 'erase';
    const pass = newPass(
      deployment,
      {
        id,
        digest: params.digest,
        dryRun: phase === 'check',
        round,
        visited: unpackVisited(state.visited),
        notes: counts ? notesOf(runtime, id, params.digest) : NO_NOTES,
      },
      { erasers: counts ? erasersIn(erasers) : [], isRepeat },
      params.from,
    );
    const stages = stagesOf(state, params, erasers);
    state = {
      ...state,
      wait: undefined,
      visited: undefined,
      steps: steps + 1,
      ...(phase === 'erase' && state.stage === undefined && { roundAt: runtime.clock.now() }),
      ...(isRepeat && { erasedIn: round, changedIn: round }),
    };

    const began = runtime.clock.now();
    for (let calls = 1; ; calls++) {
      const { found, next, waitSeconds } = await advance(pass, stages, state);
      if (counts) result = withFindings(result, found);
      state = {
        ...state,
        stage: next?.stage,
        state: next?.state,
        ...(found.length > 0 && { changedIn: round }),
        ...(found.some(({ place }) => !ECHOES.includes(place)) && { erasedIn: round }),
      };
      const done = sum(Object.values(result.found));
      if (!next) return { result, done, ...(await afterPass(deployment, job, state)) };
      if (waitSeconds && !params.dryRun) return { result, done, state, waitSeconds };
      if (calls < STEP.calls && Math.abs(runtime.clock.now() - began) <= STEP.ms) continue;
      // An erasure finds nothing in a place that it has erased, but a dry run would count the place again.
      const visited = params.dryRun ? packVisited(pass.erasure, PLACES_REMEMBERED) : undefined;
      return { result, done, state: { ...state, visited } };
    }
  };
}

async function afterPass(
  deployment: Deployment,
  job: ErasureJob,
  state: ErasureState,
): Promise<JobStep<ErasureState>> {
  const { runtime } = deployment;
  const { phase, round, erasedIn, changedIn } = state;
  if (job.params.dryRun) return { state, finished: true };
  if (phase === 'check') {
    await keepRecord(runtime, recordOfJob(job));
    return { state: { ...state, phase: 'erase' } };
  }
  if (phase === 'announce') {
    await runtime.scrub?.();
    await keepRecord(runtime, {
      ...recordOfJob(job),
      finishedAt: job.params.again?.finishedAt ?? new Date(runtime.clock.now()).toISOString(),
    });
    assertComplete(job.params);
    return { state, finished: true };
  }
  if (changedIn < round || round - erasedIn > ECHO_ROUNDS) return { state: { ...state, phase: 'announce' } };
  if (round === MAX_ROUNDS) {
    const message = `New data about the subject was stored in each of ${MAX_ROUNDS} rounds. What was there is erased. Stop whatever sends it, and erase again.`;
    throw new PermanentError('subject-active', message);
  }
  // Where a wait can end at once, the growing pause gives a flow that is under way the time to finish.
  return { state: { ...state, round: round + 1, wait: startWait(deployment) }, waitSeconds: round - 1 };
}

function recordOfJob({ id, params: { digest, again, from }, by, createdAt }: ErasureJob): ErasureRecord {
  const scope = from && { app: from.app, until: from.until, sameSubjects: from.sameSubjects };
  return again ?? { id, digest, by, requestedAt: new Date(createdAt).toISOString(), from: scope };
}

/** Notes that a step begins, and returns whether it has before. */
async function hasBegun(ports: Ports, job: string, step: number): Promise<boolean> {
  if (((await readValue<number>(ports, begunKey(job))) ?? -1) >= step) return true;
  const expires = Math.floor(ports.clock.now() / 1000) + KEEP_BEGUN_SECONDS;
  await write(ports, [await putRecord(ports, begunKey(job), step, { expires })]);
  return false;
}

function withFindings({ found, places }: ErasureResult, findings: readonly Finding[]): ErasureResult {
  const counts = { ...found };
  for (const { place } of findings) counts[place] = (counts[place] ?? 0) + 1;
  // Somebody has to ask those readers, so each is named however many places there are.
  const named = findings
    .filter(({ place }, index) => places.length + index < PLACES_NAMED || place === NOT_REACHED)
    .map(({ place, where }) => ({ place, where }));
  return { found: counts, places: [...places, ...named] };
}
