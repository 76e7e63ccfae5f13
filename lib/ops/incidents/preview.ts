import pMap from 'p-map';
import { type IncidentRecord, incidentKey, subscriberName } from '../../core/delivery/index.ts';
import { openIncidentIds } from '../../core/incidents/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { readRecords } from '../../core/store/index.ts';
import { notFound } from '../../model/errors.ts';
import { describeMessage } from './describe.ts';

/** The most incidents that one request can name. */
export const NAMED_INCIDENTS = 10_000;
const EXAMPLES = 50;
const EXAMPLE_CHARACTERS = 300;

/** What a person should see before deciding on all the incidents of a cause. */
export interface CausePreview {
  readonly subscriber: string;
  /** The oldest open incidents. A decision that names these ids leaves all other incidents alone. */
  readonly ids: readonly string[];
  /** More incidents are open than `ids` can hold. */
  readonly more: boolean;
  /** The first few incidents, since incidents with different values can share a cause. */
  readonly examples: readonly Example[];
}

export interface Example {
  readonly id: string;
  readonly stream: string;
  readonly key: string;
  /** The start of the error's message. */
  readonly error: string;
  /** The start of the data's JSON. */
  readonly data: string;
  readonly ifDiscarded?: string;
}

export async function previewCause(deployment: Deployment, cause: string): Promise<CausePreview> {
  const { runtime } = deployment;
  const listed = await openIncidentIds(runtime, cause, { limit: NAMED_INCIDENTS + 1 });
  const ids = listed.slice(0, NAMED_INCIDENTS);
  const open: IncidentRecord[] = [];
  let read = 0;
  // The index may still list incidents that are resolved.
  for (; read < ids.length && open.length === 0; read += EXAMPLES) {
    const records = await readRecords<IncidentRecord>(
      runtime,
      ids.slice(read, read + EXAMPLES).map(incidentKey),
    );
    open.push(...records.map(({ value }) => value).filter(({ resolution }) => !resolution));
  }
  if (!open[0]) throw notFound('unknown-cause', `No open incident has the cause ${cause}`);
  return {
    subscriber: subscriberName(open[0].lane.subscriber),
    ids: [...open.map(({ id }) => id), ...ids.slice(read)],
    more: listed.length > ids.length,
    examples: await pMap(open, (record) => exampleOf(deployment, record), { concurrency: 16 }),
  };
}

async function exampleOf(deployment: Deployment, record: IncidentRecord): Promise<Example> {
  const { stream, key, event, ifDiscarded } = await describeMessage(deployment, record);
  const error = record.error.message.slice(0, EXAMPLE_CHARACTERS);
  const data = JSON.stringify(event.data).slice(0, EXAMPLE_CHARACTERS);
  return { id: record.id, stream, key, error, data, ifDiscarded };
}
