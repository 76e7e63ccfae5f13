import { relayWith } from '../core/delivery/relay.ts';
import type { Item } from '../core/ports/ports.ts';
import type { Runtime } from '../core/runtime/runtime.ts';
import { relayHooks } from './features.ts';

export function relay(runtime: Runtime, items: readonly Item[]): Promise<void> {
  return relayWith(relayHooks, runtime, items);
}
