import type { Versioned } from '../../core/contracts/index.ts';
import type { Eraser, EraserStep, Erasure, Finding } from '../../core/erasure/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { itemsIn, recordOf } from '../../core/store/index.ts';
import { personalTypes, type Redactor, redactor } from './messages.ts';
import { type FromOwner, type Place, type Position, placesPartition } from './stored.ts';

/** The features' erasers, by the feature's name. */
export type Erasers = Readonly<Record<string, Eraser | null>>;

/** What the stages of one pass over a subject's data work with. */
export interface Pass {
  readonly deployment: Deployment;
  readonly erasure: Erasure;
  readonly redact: Redactor;
  readonly erasers: readonly Eraser[];
  /** It is for an export, which also lists the messages that an erasure would leave as they are. */
  readonly listsAll?: boolean;
  /** This step has begun before, and may have changed something that it then could not report. */
  readonly isRepeat?: boolean;
}

export type Stage = (pass: Pass, state: never) => Promise<EraserStep>;

export type Stages = Readonly<Record<string, Stage>>;

export function erasersIn(erasers: Erasers): Eraser[] {
  return Object.values(erasers).filter((eraser) => eraser !== null);
}

export function eraserStages(erasers: Erasers): Stages {
  return Object.fromEntries(
    Object.entries(erasers).flatMap(([name, eraser]): [string, Stage][] => {
      const step = eraser?.step;
      return step ? [[name, ({ deployment, erasure }, state) => step(deployment, erasure, state)]] : [];
    }),
  );
}

export function newPass(
  deployment: Deployment,
  round: Pick<Erasure, 'id' | 'digest' | 'dryRun' | 'round' | 'visited' | 'notes'>,
  rest: Pick<Pass, 'erasers' | 'listsAll' | 'isRepeat'>,
  from?: FromOwner,
): Pass {
  const { runtime } = deployment;
  const redact = redactor(personalTypes(deployment.app), round.digest, from);
  // What was made from a message about several people may have the data of each, so an export's erasers pass it by.
  const isWithheld = (message: Versioned): boolean =>
    rest.listsAll === true && redact.concerns(message) && redact.exported(message) !== message;
  const erasure: Erasure = {
    ...round,
    untraced: Object.keys(from?.needs ?? {}),
    concerns: (message) => redact.concerns(message) && !isWithheld(message),
    eraseCaller: redact.caller,
    erase(message) {
      const erased = redact.message(message);
      return erased === message || isWithheld(message) ? undefined : erased;
    },
    async *logs(after) {
      let last = after;
      for await (const item of itemsIn(runtime, placesPartition(round.digest), { from: after })) {
        // The entries of one log share the start of their sort key, and this sorts after them all.
        const cursor = `${item.sk.split('.')[0]}/`;
        if (cursor === last) continue;
        last = cursor;
        const { stream, key } = (await recordOf<Place>(runtime, item)).value;
        yield { log: { stream, key }, cursor };
      }
    },
  };
  return { deployment, erasure, redact, ...rest };
}

export interface Advanced {
  readonly found: readonly Finding[];
  /** Undefined after the last stage. */
  readonly next?: Position;
  readonly waitSeconds?: number;
}

/** Takes one step of one stage. If a deploy has removed that stage, the pass starts again. */
export async function advance(pass: Pass, stages: Stages, position: Position): Promise<Advanced> {
  const all = Object.entries(stages);
  const index = all.findIndex(([name]) => name === position.stage);
  const [[stage, run] = [], [following] = []] = all.slice(Math.max(index, 0));
  const {
    found = [],
    state,
    waitSeconds,
  } = (await run?.(pass, (index < 0 ? undefined : position.state) as never)) ?? {};
  if (state !== undefined) return { found, waitSeconds, next: { stage, state } };
  return { found, next: following === undefined ? undefined : { stage: following } };
}
