import { isDeepStrictEqual } from 'node:util';
import { type IncidentRecord, incidentId } from '../../core/delivery/index.ts';
import { isRetired } from '../../core/deploy/index.ts';
import {
  deliveryOfIncident,
  openIncidentKeys,
  readIncident,
  resolveIncident,
} from '../../core/incidents/index.ts';
import type { Sweep } from '../../core/jobs/index.ts';
import { hasLogs } from '../../core/log/index.ts';
import { pullerOf, pullWakeup, type Wakeup } from '../../core/ports/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import {
  JOBS_FUNCTION,
  newToken,
  putRecord,
  readValue,
  updateRecord,
  write,
} from '../../core/store/index.ts';
import { findMessageType } from '../../model/app.ts';
import { unlessResolved } from './notices.ts';
import {
  type Link,
  linkKey,
  type PersonalTypes,
  personalTypesKey,
  readLink,
  type UpgradedMessage,
} from './stored.ts';

/** Where the old code runs on for a while, it may still open an incident, and the index may list one late. */
const LAST_CHECK_MS = 20 * 60_000;
/** The retries go on in another message after this long. */
const STEP_MS = 20_000;

function upgraded(nonce: string, at?: number): Wakeup<UpgradedMessage> {
  return {
    queue: JOBS_FUNCTION,
    group: 'remotes-upgraded',
    message: { kind: 'remotes-upgraded', nonce },
    at,
  };
}

/** An owner cannot see that a reader has stopped asking for a type, so it would report erasures that never arrive. */
export async function remoteProblems({ runtime, app }: Deployment): Promise<string[]> {
  const problems: string[] = [];
  const deployed = (await readValue<PersonalTypes>(runtime, personalTypesKey)) ?? {};
  for (const [type, stream] of Object.entries(deployed)) {
    if (Object.hasOwn(runtime.wiring.events, type)) continue;
    const [owner = ''] = type.split('.');
    const puller = pullerOf(owner);
    if (isRetired(app, puller, type) || !(await hasLogs(runtime, stream))) continue;
    problems.push(
      `${type} has \`personal\`, and no \`remote\` lists it any more, so erasures in ${owner} would not reach this app's copies. Keep it in the \`remote\`. To give those erasures up, tell that team, and add a file with \`export default retired({ subscriber: '${puller}', types: ['${type}'] })\`.`,
    );
  }
  return problems;
}

/** Makes or wakes each link, and has the events tried again that were too new for the code before. */
export async function deployRemotes({ runtime, app, plan: { remotes = [] } }: Deployment): Promise<void> {
  const personal: PersonalTypes = Object.fromEntries(
    app.messages.flatMap(({ type }) =>
      type.kind === 'event' && type.remote && type.personal ? [[type.type, type.stream]] : [],
    ),
  );
  if (!isDeepStrictEqual((await readValue<PersonalTypes>(runtime, personalTypesKey)) ?? {}, personal))
    await write(runtime, [await putRecord(runtime, personalTypesKey, personal)]);
  const hasVersions = app.messages.some(({ type }) => type.remote && type.version > 1);
  for (const [index, { app: owner, puller }] of remotes.entries()) {
    const due = runtime.clock.now();
    const checks = [undefined, ...(runtime.settings.stopsBeforeDeploy ? [] : [due + LAST_CHECK_MS])];
    const wakeups = [
      pullWakeup(puller, newToken(runtime), due),
      ...(hasVersions && index === 0 ? checks.map((at) => upgraded(newToken(runtime), at)) : []),
    ];
    await updateRecord<Link>(
      runtime,
      linkKey(owner),
      (link) => ({ ...link, due }),
      () => ({ wakeups }),
    );
  }
}

/** Retries each incident of a remote event whose version the app now knows. */
export async function retryUpgraded(deployment: Deployment): Promise<void> {
  const { runtime, app } = deployment;
  const end = runtime.clock.now() + STEP_MS;
  const isKnown = async (incident: IncidentRecord): Promise<boolean> => {
    if (incident.resolution || incident.error.code !== 'newer-version') return false;
    const known = findMessageType(app, incident.type)?.version ?? 0;
    return (await deliveryOfIncident(runtime, incident)).envelope.version <= known;
  };
  for await (const hit of openIncidentKeys(runtime, undefined, Infinity)) {
    const { value: incident } = await readIncident(runtime, incidentId(hit));
    if (!(await isKnown(incident))) continue;
    const decision = { action: 'retry', by: 'deploy', reason: 'The app now knows this version' } as const;
    await resolveIncident(deployment, incident.id, decision).catch(unlessResolved);
    if (runtime.clock.now() > end) return runtime.queues.send([upgraded(newToken(runtime))]);
  }
}

/** Has each link ask its owner now, which also sets its timer again. */
export const sweepRemotes: Sweep = async ({ runtime, plan: { remotes = [] } }, { subscriber }) => {
  for (const { app, puller } of remotes) {
    const link = (subscriber ?? puller) === puller ? await readLink(runtime, app) : undefined;
    if (link) await runtime.queues.send([pullWakeup(puller, newToken(runtime), link.value.due)]);
  }
  return { woken: 0, cursor: null };
};
