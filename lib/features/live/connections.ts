import { distinct, type Ports, SOCKET_LIFETIME_MS, type Write } from '../../core/ports/index.ts';
import { CONFLICT, putRecord, readRecord, retryOnConflict, tryWrite } from '../../core/store/index.ts';
import type { Caller } from '../../model/auth.ts';
import { BatonError } from '../../model/errors.ts';
import { sendFrame } from './frames.ts';
import { type Connection, callerKey, connectionKey, memberKey } from './stored.ts';

/** A new token can move every watch to another audience, and that must fit in a transaction of 100 items. */
export const MAX_WATCHES = 40;

const MAX_CONNECTIONS = 20;

/** The time, in epoch seconds, by which a connection that is open now has ended. */
export function latestEnd({ clock }: Ports): number {
  return Math.ceil((clock.now() + SOCKET_LIFETIME_MS) / 1000) + 60;
}

/**
 * Replaces a connection's record, or removes it if `change` returns undefined. Its places in audiences change in the
 * same write. Returns the record as it was before.
 */
export function updateConnection(
  ports: Ports,
  connection: string,
  change: (current: Connection | undefined) => Connection | undefined,
): Promise<Connection | undefined> {
  const key = connectionKey(connection);
  return retryOnConflict(async () => {
    const { value: before, revision: expect = 0 } = (await readRecord<Connection>(ports, key)) ?? {};
    const after = change(before);
    if (JSON.stringify(after) === JSON.stringify(before)) return before;
    const [had, has] = [audiencesOf(before), audiencesOf(after)];
    const expires = after?.endsBy;
    const writes: Write[] = await Promise.all([
      after ? putRecord(ports, key, after, { expect, expires }) : { delete: key, expect },
      ...has
        .filter((audience) => !had.includes(audience))
        .map((audience) => putRecord(ports, memberKey(audience, connection), undefined, { expires })),
      ...had
        .filter((audience) => !has.includes(audience))
        .map((audience) => ({ delete: memberKey(audience, connection) })),
    ]);
    return (await tryWrite(ports, writes)) ? before : CONFLICT;
  });
}

function audiencesOf(connection: Connection | undefined): string[] {
  return distinct(connection?.watches.flatMap(({ audience }) => audience ?? []) ?? []);
}

export async function forgetConnection(ports: Ports, connection: string): Promise<void> {
  await updateConnection(ports, connection, () => undefined);
}

/**
 * Counts a connection as one of the caller's, or refuses it. The end of a connection can go unreported, so a full list
 * is checked by sending each connection a pong.
 */
export function countConnection(ports: Ports, caller: Caller, connection: string): Promise<void> {
  const key = callerKey(caller);
  return retryOnConflict(async () => {
    const { value: listed = [], revision: expect = 0 } = (await readRecord<string[]>(ports, key)) ?? {};
    if (listed.includes(connection)) return;
    const isOpen = await Promise.all(
      listed.map((other) => listed.length < MAX_CONNECTIONS || sendFrame(ports, other, { type: 'pong' })),
    );
    const open = listed.filter((_, index) => isOpen[index]);
    if (open.length >= MAX_CONNECTIONS)
      throw new BatonError(
        'too-many-connections',
        `A caller may have ${MAX_CONNECTIONS} connections at once`,
      );
    const put = await putRecord(ports, key, [...open, connection], { expect, expires: latestEnd(ports) });
    return (await tryWrite(ports, [put])) ? undefined : CONFLICT;
  });
}
