import { INDEX_COUNT, type Item, type ItemKey } from '../../core/ports/ports.ts';
import { required } from '../../core/ports/required.ts';

/** An item as DynamoDB and its stream carry it. */
export type Attributes = Record<string, { readonly S?: string; readonly N?: string }>;

// Names count towards the 1 KB of a write unit, so they are one letter.
export const TEXTS = {
  pk: 'pk',
  sk: 'sk',
  token: 't',
  body: 'b',
  payload: 'p',
  blob: 'o',
  wakeups: 'w',
} as const;
export const NUMBERS = { format: 'f', revision: 'r', expires: 'x' } as const;

const texts = Object.entries(TEXTS) as [keyof typeof TEXTS, string][];
const numbers = Object.entries(NUMBERS) as [keyof typeof NUMBERS, string][];

export interface Index {
  readonly name: string;
  readonly partition: string;
  readonly sort: string;
}

export const INDEXES: readonly Index[] = Array.from({ length: INDEX_COUNT }, (_, number) => ({
  name: `index${number}`,
  partition: `p${number}`,
  sort: `s${number}`,
}));

export function indexAt(number: number): Index {
  return required(INDEXES[number], `index ${number}`);
}

export function keyAttributes({ pk, sk }: ItemKey): Record<string, { S: string }> {
  return { pk: { S: pk }, sk: { S: sk } };
}

export function attributesOf(item: Item): Record<string, { S: string } | { N: string }> {
  const attributes: Record<string, { S: string } | { N: string }> = {};
  for (const [field, name] of texts) if (item[field] !== undefined) attributes[name] = { S: item[field] };
  for (const [field, name] of numbers)
    if (item[field] !== undefined) attributes[name] = { N: `${item[field]}` };
  for (const [number, entry] of item.indexes?.entries() ?? []) {
    if (!entry) continue;
    const { partition, sort } = indexAt(number);
    attributes[partition] = { S: entry.partition };
    attributes[sort] = { S: entry.sort };
  }
  return attributes;
}

export function itemOf(attributes: Attributes): Item {
  const item: Partial<Record<keyof Item, unknown>> = {};
  for (const [field, name] of texts) if (attributes[name]) item[field] = attributes[name].S;
  for (const [field, name] of numbers) if (attributes[name]) item[field] = Number(attributes[name].N);
  const indexes = INDEXES.map(({ partition, sort }) =>
    attributes[partition] ? { partition: attributes[partition].S, sort: attributes[sort]?.S } : null,
  );
  if (indexes.some(Boolean)) item.indexes = indexes.slice(0, indexes.findLastIndex(Boolean) + 1);
  return item as Item;
}
