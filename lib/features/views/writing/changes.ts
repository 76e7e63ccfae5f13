import { distinct, type Ports, type Wakeup } from '../../../core/ports/index.ts';
import { digest, newToken } from '../../../core/store/index.ts';
import type { Projection } from '../../../model/views/index.ts';
import { indexEntries } from '../indexes.ts';
import { LIVE_FUNCTION, type LiveMessage } from '../stored.ts';

// How a live view describes a change, so that its watchers can be found without the row's data.

/** The description is stored in the row's item, so a very wide row is described by this many of its fields. */
const MAX_MARKED_FIELDS = 100;

/** Each subset of an index's fields is an audience, so only this many fields of an index count. */
const MAX_AUDIENCE_FIELDS = 4;

type Texts = Readonly<Record<string, string>>;

/** A hash for each field with its value. */
export function marksOf(fields: Texts): string[] {
  return Object.entries(fields).map(([field, value]) => digest(field, value).slice(0, 20));
}

/** The name under which the watchers of one row are filed. */
export function rowAudience(view: string, key: string): string {
  return digest(view, 'row', key);
}

/** The name under which those are filed who watch the rows that have these fields. It uses the best index for them. */
export function listAudience(projection: Projection, match: Texts): string {
  const usable = fieldSetsOf(projection).filter((set) => set.every((field) => Object.hasOwn(match, field)));
  const widest = usable.reduce((best, set) => (set.length > best.length ? set : best));
  return audienceOf(projection, widest, match);
}

function audienceOf({ name }: Projection, fields: readonly string[], values: Texts): string {
  return digest(name, 'list', ...fields.toSorted().flatMap((field) => [field, values[field] ?? '']));
}

/** Every subset of the fields of each index. The empty one stands for those who see all rows. */
function fieldSetsOf({ indexes }: Projection): string[][] {
  const subsets = (fields: readonly string[]): string[][] =>
    fields.reduce<string[][]>((sets, field) => sets.flatMap((set) => [set, [...set, field]]), [[]]);
  return [[], ...indexes.flatMap(({ by = [] }) => subsets(by.slice(0, MAX_AUDIENCE_FIELDS)))];
}

/** The fields by which a row can be visible, as text. Those of the indexes and of `initial` come first. */
function textsOf({ indexes, initial }: Projection, row: unknown): Texts {
  const indexed = indexes.flatMap(({ by = [] }) => by);
  const names = distinct([...indexed, ...Object.keys(Object(initial)), ...Object.keys(Object(row))]);
  const fields = names
    .map((name): [string, unknown] => [name, Reflect.get(Object(row), name)])
    .filter(([, value]) => ['string', 'number', 'boolean'].includes(typeof value));
  return Object.fromEntries(fields.slice(0, MAX_MARKED_FIELDS).map(([name, value]) => [name, String(value)]));
}

/** The wake-ups to store with a row that goes from one value to another. */
export type Announce = (key: string, before: unknown, after: unknown) => Wakeup<LiveMessage>[];

/** With `ifLive`, the change counts only if that generation is live by the time that it is delivered. */
export function announcer(ports: Ports, projection: Projection, ifLive?: string): Announce {
  const view = projection.name;
  return (key, before = null, after = null) => {
    if (JSON.stringify(before) === JSON.stringify(after)) return [];
    const rows = [before, after].filter((row) => row !== null).map((row) => textsOf(projection, row));
    const lists = rows.flatMap((row) =>
      fieldSetsOf(projection)
        .filter((set) => set.every((field) => Object.hasOwn(row, field)))
        .map((set) => audienceOf(projection, set, row)),
    );
    const marks = rows.map(marksOf);
    const common = (marks[0] ?? []).filter((mark) => marks.every((other) => other.includes(mark)));
    const placesOf = (row: unknown): string => JSON.stringify(indexEntries(projection.indexes, '', key, row));
    const group = rowAudience(view, key);
    const message: LiveMessage = {
      kind: 'row-changed',
      view,
      audiences: distinct([group, ...lists]),
      common,
      versions: marks.map((own) => own.filter((mark) => !common.includes(mark))),
      reindexed: (after !== null && placesOf(before) !== placesOf(after)) || undefined,
      ifLive,
      nonce: newToken(ports),
    };
    return [{ queue: LIVE_FUNCTION, group, message }];
  };
}

/** Makes every watcher of the view read again. */
export function viewChanged(ports: Ports, view: string): Wakeup<LiveMessage> {
  const message: LiveMessage = { kind: 'view-changed', view, nonce: newToken(ports) };
  return { queue: LIVE_FUNCTION, group: digest(view), message };
}
