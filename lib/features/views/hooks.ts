import type { Failure, ItemKey } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { backOff, newToken, partitions, readRecord } from '../../core/store/index.ts';
import type { ExternalProjection } from '../../model/views/index.ts';

/** How often one step of a job looks for a hook's outcome, which takes a few seconds. */
const LOOKS = 12;

/** Asks an external projection's own function, which can reach its database, to run a hook. */
export interface HookCall {
  readonly kind: 'hook';
  readonly hook: 'activate' | 'drop';
  readonly generation: string;
  readonly nonce: string;
}

export interface HookOutcome {
  readonly nonce: string;
  readonly error?: Failure;
}

/** Where the function leaves the outcome. */
export function hookKey(subscriber: string, call: Pick<HookCall, 'hook' | 'generation'>): ItemKey {
  return { pk: partitions.view(subscriber, call.generation), sk: call.hook };
}

/** Has a hook run, unless it has succeeded before or the projection has none. */
export async function callHook(
  { runtime, app }: Deployment,
  subscriber: string,
  call: Pick<HookCall, 'hook' | 'generation'>,
): Promise<{ done: boolean; problem?: string }> {
  const definition = app.declared.find(({ id }) => id === subscriber)?.definition as ExternalProjection;
  if (!definition[call.hook]) return { done: true };
  const read = async (): Promise<HookOutcome | undefined> =>
    (await readRecord<HookOutcome>(runtime, hookKey(subscriber, call)))?.value;
  let outcome = await read();
  if (!outcome || outcome.error) {
    const message: HookCall = { kind: 'hook', ...call, nonce: newToken(runtime) };
    await runtime.queues.send([{ queue: subscriber, group: 'hooks', message }]);
    for (let looks = 1; looks <= LOOKS && outcome?.nonce !== message.nonce; looks++) {
      await backOff(runtime, looks);
      outcome = await read();
    }
  }
  return { done: outcome !== undefined && !outcome.error, problem: outcome?.error?.message };
}
