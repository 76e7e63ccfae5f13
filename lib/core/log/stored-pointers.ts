// The keys of pointers. A pointer's body is the key of its commit. See docs/stored-format.md.
import type { ItemKey } from '../ports/ports.ts';
import { digest, partitions } from '../store/keys.ts';
import { waitSort } from './stored.ts';

/** A workflow's pointers to the messages of one type. `name` is the digest of a run's key, or an `unsortedList`. */
export interface PointerList {
  readonly workflow: string;
  readonly type: string;
  readonly name: string;
}

/** Holds the pointers whose runs are not worked out yet. */
export function unsortedList(shard: number): string {
  return `unsorted-${shard}`;
}

export function pointerPartition({ workflow, type, name }: PointerList): string {
  return partitions.pointers(`${workflow}#${type}#${name}`);
}

export function pointerKey(list: PointerList, commit: ItemKey, time: number): ItemKey {
  return { pk: pointerPartition(list), sk: `${waitSort(time)}.${digest(commit.pk, commit.sk).slice(0, 16)}` };
}
