// An export has no feeds. It says which types each app was given, so that an erasure can still name that app.

import { distinct, type Ports } from '../../core/ports/index.ts';
import { recordsIn, updateRecord } from '../../core/store/index.ts';
import { FEEDS, type FeedRecord, feedKey } from './stored.ts';

/** An app that may have copies of these types. */
interface Reader {
  readonly app: string;
  readonly types: string[];
}

/** Every app that has been given events, in the order of their names. */
export async function readReaders(ports: Ports): Promise<Reader[]> {
  return (await recordsIn<FeedRecord>(ports, FEEDS))
    .map(({ key, value: { sets, imported = [] } }) => ({
      app: key.sk,
      types: distinct([...Object.values(sets).flat(), ...imported]).sort(),
    }))
    .filter(({ types }) => types.length > 0);
}

export async function importReader(ports: Ports, { app, types }: Reader): Promise<void> {
  await updateRecord<FeedRecord>(ports, feedKey(app), (feed = { sets: {} }) => ({
    ...feed,
    imported: distinct([...(feed.imported ?? []), ...types]),
  }));
}
