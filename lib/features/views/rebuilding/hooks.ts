import type { Deployment } from '../../../core/runtime/index.ts';
import { backOff, newToken, readValue } from '../../../core/store/index.ts';
import { projectionsOf } from '../planning/plan.ts';
import { type Hook, type HookMessage, type HookOutcome, hookKey } from '../stored.ts';

/** How many times one step of a job polls for a hook's outcome. The polls take a few seconds in all. */
const POLLS = 12;

/** Asks for a hook to be run, unless it has succeeded before or the projection has none. */
export async function callHook(
  { runtime, app }: Deployment,
  subscriber: string,
  call: Hook,
): Promise<{ done: boolean; problem?: string }> {
  const definition = projectionsOf(app).find(({ id }) => id === subscriber)?.definition;
  if (definition?.kind !== 'external-projection' || !definition[call.hook]) return { done: true };
  const read = async (): Promise<HookOutcome | undefined> =>
    await readValue<HookOutcome>(runtime, hookKey(subscriber, call));
  let outcome = await read();
  if (!outcome || outcome.error) {
    const message: HookMessage = { kind: 'hook', ...call, nonce: newToken(runtime) };
    await runtime.queues.send([{ queue: subscriber, group: 'hooks', message }]);
    for (let polls = 1; polls <= POLLS && outcome?.nonce !== message.nonce; polls++) {
      await backOff(runtime, polls);
      outcome = await read();
    }
  }
  return { done: outcome !== undefined && !outcome.error, problem: outcome?.error?.message };
}
