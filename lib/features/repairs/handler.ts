import { isDeepStrictEqual } from 'node:util';
import { upcast } from '../../core/contracts/values.ts';
import { attempt } from '../../core/delivery/attempt.ts';
import { nextDelivery } from '../../core/delivery/backlog.ts';
import { type Correction, checkedReplacement, correct } from '../../core/delivery/corrections.ts';
import { type Delivery, type Lane, loadLane } from '../../core/delivery/cursor.ts';
import { openIncident } from '../../core/delivery/incident.ts';
import { MAX_CRASHES } from '../../core/delivery/prepare.ts';
import { type Step, save } from '../../core/delivery/save.ts';
import type { Wake } from '../../core/log/wake.ts';
import { type Failure, failureOf } from '../../core/ports/error-text.ts';
import { isUnavailable } from '../../core/ports/unavailable.ts';
import { eachRecord } from '../../core/runtime/receive.ts';
import { readRegistration, subscriberOf } from '../../core/runtime/registry.ts';
import { definitionOf, handlerSeconds, type Role, type RoleContext } from '../../core/runtime/runtime.ts';
import { provide } from '../../core/runtime/services.ts';
import type { Repair } from '../../model/repair.ts';

/** Takes over a lane in state `repairing`, and leaves it corrected and woken, or parked with an incident. */
export const create: Role = (context) =>
  eachRecord<Wake>(context, async ({ message, redelivered }) => {
    const { subscriber: id = '', stream, key, branch, careful = false } = message;
    const subscriber = subscriberOf(context.runtime.wiring, id);
    if (!subscriber) return;
    // Whoever moves the lane wakes it. Nobody does after a write that lost to another lane's correction of the event.
    for (let tried: number | undefined; ; ) {
      const lane = await loadLane(context.runtime, subscriber, { subscriber: id, stream, key, branch });
      const { standing, revision } = lane.progress;
      if (standing.state !== 'repairing' || revision !== (tried ?? revision)) return;
      if (await takeOver(context, lane, redelivered || careful)) return;
      tried = lane.progress.revision;
    }
  });

async function takeOver(context: RoleContext, lane: Lane, careful: boolean): Promise<boolean> {
  const { runtime } = context;
  const delivery = await nextDelivery(runtime, lane, await readRegistration(runtime, lane.subscriber));
  if (!delivery) return save(runtime, lane, { passed: 0 });
  const { standing } = lane.progress;
  const { crashes = 0 } = standing;
  if (crashes >= MAX_CRASHES)
    return save(runtime, lane, await giveUp(context, lane, delivery, 'its rules never came back'));
  // As in a worker, a run that may kill the process is noted first.
  const note = { passed: 0, standing: { ...standing, crashes: crashes + 1 } };
  if ((careful || crashes > 0) && !(await save(runtime, lane, note))) return false;
  const step = await mend(context, lane, delivery).catch(async (error) => {
    if (isUnavailable(error) && lane.progress.standing.crashes)
      await save(runtime, lane, { passed: 0, standing });
    throw error;
  });
  return save(runtime, lane, step);
}

async function mend(context: RoleContext, lane: Lane, delivery: Delivery): Promise<Step> {
  const { runtime, self } = context;
  const { standing } = lane.progress;
  const faults: string[] = [];
  const found = await Promise.resolve(
    attempt(
      { runtime, handlerMs: handlerSeconds(self) * 1000 },
      { lane: lane.id, delivery, standing },
      ({ signal, now }) =>
        firstRepair(context, delivery, { signal, now, error: standing.error as Failure }, faults),
    ),
  ).catch((error) => {
    if (isUnavailable(error)) throw error;
    faults.push(failureOf(error).message);
  });
  if (!found) return giveUp(context, lane, delivery, faults[0]);
  const correction = await correct(runtime, lane.id, { position: delivery.position, by: self.id, ...found });
  const repairs = (standing.repairs ?? 0) + 1;
  return {
    passed: 0,
    standing: { state: 'more', corrected: true, repairs, resumed: standing.resumed },
    writes: [correction],
  };
}

/** A rule that throws, or returns invalid data, is noted in `faults` and passed over. */
async function firstRepair(
  context: RoleContext,
  { envelope }: Delivery,
  ruleContext: Parameters<Repair['rules'][string]>[1],
  faults: string[],
): Promise<Pick<Correction, 'rule' | 'replacement'> | undefined> {
  const { on, uses, rules } = definitionOf<Repair>(context);
  const type = on.find((candidate) => candidate.type === envelope.type);
  if (!type) return undefined;
  const event = upcast(type, envelope);
  const services = await provide(context.runtime, uses, handlerSeconds(context.self));
  for (const [rule, apply] of Object.entries(rules)) {
    try {
      const data = await apply(structuredClone(event), { ...ruleContext, ...services });
      const replacement = data === undefined ? undefined : checkedReplacement(type, event, data);
      if (replacement && !isDeepStrictEqual(replacement.data, event.data)) return { rule, replacement };
    } catch (error) {
      faults.push(`rule ${rule}: ${failureOf(error).message}`);
    }
  }
  return undefined;
}

async function giveUp(
  { runtime }: RoleContext,
  lane: Lane,
  delivery: Delivery,
  fault: string | undefined,
): Promise<Step> {
  const { standing } = lane.progress;
  const error = standing.error as Failure;
  const message = fault ? `${error.message} (Repair failed too: ${fault})` : error.message;
  return { passed: 0, ...(await openIncident(runtime, lane, delivery, standing, { ...error, message })) };
}
