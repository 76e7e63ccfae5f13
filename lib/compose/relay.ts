import { relayWith } from '../core/delivery/index.ts';
import type { Item } from '../core/ports/index.ts';
import type { Runtime } from '../core/runtime/index.ts';
import { relayHooks } from './features.ts';

export function relay(runtime: Runtime, items: readonly Item[]): Promise<void> {
  return relayWith(relayHooks, runtime, items);
}
