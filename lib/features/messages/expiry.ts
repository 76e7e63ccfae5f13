import pMap from 'p-map';
import { catalogueEntry, listLogs } from '../../core/log/index.ts';
import type { Ports } from '../../core/ports/index.ts';
import {
  cutoffOf,
  type Expirer,
  expirePosted,
  type Posted,
  readPosted,
  startExpiry,
} from '../../core/retention/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { putRecord, readValue, streams, write } from '../../core/store/index.ts';
import type { Keep } from '../../model/keep.ts';
import { type ExpiryMark, expiryMarkKey, type Overdue, overdueKey } from './stored.ts';

const LOGS_PER_STEP = 500;

/** An import stores commands under their old times, which may lie behind a mark, so a mark is trusted only this long. */
const MARK_LIFE: Keep = { days: 30 };

/** What follows the type in a command's id: random letters, or the digest of an idempotency key. */
const UNIQUE = /^([a-z0-9]{24}|[0-9a-f]{32})$/;

interface State {
  readonly type: string;
  readonly cursor?: string;
  /** The pass has left a command of this type behind, so the mark must stay before it. */
  readonly isBlocked?: boolean;
}

function keptCommands({ app, runtime }: Deployment): { type: string; handler: string; keep: Keep }[] {
  return app.messages
    .flatMap(({ type: declared }) => {
      const keep = declared.kind === 'command' && declared.keep;
      const handler = runtime.wiring.commands[declared.type]?.handler;
      return keep && handler ? { type: declared.type, handler, keep } : [];
    })
    .sort((a, b) => (a.type < b.type ? -1 : 1));
}

export async function deployCommandExpiry(deployment: Deployment): Promise<void> {
  if (keptCommands(deployment).length > 0) await startExpiry(deployment.runtime);
}

/** Expires the answered commands that callers and routes have sent. Those of a workflow expire with their run. */
export const expireCommands: Expirer<State> = async (deployment, state) => {
  const { runtime } = deployment;
  const [kept, next] = keptCommands(deployment).filter(({ type }) => type >= (state?.type ?? ''));
  if (!kept) return { keeps: false };
  const { type, handler, keep } = kept;
  const from: State = state?.type === type ? state : { type };
  const key = expiryMarkKey(type, handler);
  const stored = await readValue<ExpiryMark>(runtime, key);
  const mark = stored && (from.cursor || stored.since > cutoffOf(runtime, MARK_LIFE)) ? stored : undefined;

  const cursor = from.cursor ?? mark?.listed;
  const page = await listLogs(runtime, streams.inbox(handler), { cursor, limit: LOGS_PER_STEP });
  const due = page.logs.filter(({ createdAt }) => createdAt < cutoffOf(runtime, keep));
  const ids = due
    .map((log) => log.key)
    .filter((id) => id.startsWith(`${type}_`) && UNIQUE.test(id.slice(type.length + 1)));
  const posted = await readPosted(runtime, handler, ids);
  const gone = await pMap(posted, (command) => expireCommand(runtime, command, keep), { concurrency: 16 });

  const isBlocked = from.isBlocked || gone.includes(false);
  const last = due.at(-1);
  if (last && !isBlocked) {
    const moved: ExpiryMark = {
      listed: catalogueEntry(last, last.createdAt).sort,
      since: mark?.since ?? runtime.clock.now(),
    };
    await write(runtime, [await putRecord(runtime, key, moved)]);
  }
  const goesOn = page.cursor !== null && due.length === page.logs.length;
  return {
    keeps: true,
    state: goesOn ? { type, cursor: page.cursor, isBlocked } : next && { type: next.type },
  };
};

/** Returns false if the command must stay. A reply that came late is kept for the whole time, so that it can be fetched. */
async function expireCommand(ports: Ports, posted: Posted, keep: Keep): Promise<boolean> {
  const id = posted.commit.log.key;
  const key = overdueKey(id);
  const overdue = await readValue<Overdue>(ports, key);
  if (!posted.isFinished) {
    if (!overdue) await write(ports, [await putRecord(ports, key, {})]);
    return false;
  }
  if (overdue) {
    const { answeredAt = ports.clock.now() } = overdue;
    if (overdue.answeredAt === undefined) await write(ports, [await putRecord(ports, key, { answeredAt })]);
    if (answeredAt >= cutoffOf(ports, keep)) return false;
    await write(ports, [{ delete: key }]);
  }
  // Only a command with an idempotency key can be sent again.
  await expirePosted(ports, posted, { forGood: /_[0-9a-f]{32}$/.test(id) });
  return true;
}
