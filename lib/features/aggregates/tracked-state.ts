import { limits, required } from '../../core/ports/index.ts';
import { isPlain } from '../../model/copy-of-plain.ts';
import { type WatchedList, watchedList } from './watched-list.ts';

// Copying the whole state after each event makes a long fold quadratic. Here the state's objects are proxies that note
// which fields `evolve` touches, and only those are copied. Spreading a proxy is slow, so a list gets one only
// if it is long, and only until `evolve` goes through it.

/** The state may be wrong, and must be folded again with whole copies. That fold also gives any error its message. */
export class Untrackable extends Error {}

/** A state that always has the value which `nextState` would give after the same calls. */
export interface TrackedState {
  evolve(step: (state: unknown) => unknown): void;
  /** The caller must not change the result. */
  current(): unknown;
}

/** Listing a proxy's fields is slower than copying them, so tracking ends if `evolve` lists more than this. */
const LISTED_FIELDS = { atFirst: 10_000, perEvent: 50 };

/** A shorter list is copied when it is touched. So is one of which a step has read more than this many entries. */
const LONG_LIST = 100;

type Fields = Record<string, unknown>;

/** The target of a proxy. */
interface Node {
  readonly fields: Fields;
  /** How deep the fields are in the state. */
  readonly depth: number;
}

export function trackedState(start: unknown, longList = LONG_LIST): TrackedState {
  const nodes = new WeakMap<object, Node>();
  /** The fields that this step has touched, with the values that they had before. */
  const touched = new Map<Node, Map<string, unknown>>();
  /** The long lists that this step has touched, under the list and under its proxy, with the names of their fields. */
  const watched = new Map<unknown, WatchedList & { readonly name: string }>();
  /** The names of the fields whose lists `evolve` goes through. */
  const walked = new Set<string>();
  let hasGivenUp = false;
  let mayList = LISTED_FIELDS.atFirst;

  /** Sets a flag as well as throwing, because `evolve` may catch the error. */
  function giveUp(): never {
    hasGivenUp = true;
    throw new Untrackable();
  }

  function touch(node: Node, name: string): void {
    const before = touched.get(node) ?? new Map<string, unknown>();
    if (before.has(name)) return;
    const value = Object.hasOwn(node.fields, name) ? node.fields[name] : undefined;
    touched.set(node, before.set(name, value));
    if (Array.isArray(value))
      node.fields[name] = value.length < longList || walked.has(name) ? value.slice() : watch(value, name);
  }

  function watch(list: unknown[], name: string): unknown[] {
    const one = { ...watchedList(list, giveUp), name };
    watched.set(list, one).set(one.proxy, one);
    return one.proxy;
  }

  /** Most lists have no proxy, so their changes go unseen. Reading a list therefore counts as touching it. */
  function reach(node: Node, name: string | symbol): Fields {
    if (typeof name === 'string' && Array.isArray(node.fields[name])) touch(node, name);
    return node.fields;
  }

  const traps: ProxyHandler<Fields> = {
    get(fields, name) {
      const value = Reflect.get(fields, name);
      return Array.isArray(value) ? Reflect.get(reach(nodeOf(fields), name), name) : value;
    },
    getOwnPropertyDescriptor(fields, name) {
      if (--mayList < 0) giveUp();
      return Reflect.getOwnPropertyDescriptor(reach(nodeOf(fields), name), name);
    },
    set(fields, name, value, receiver) {
      const node = nodeOf(fields);
      if (typeof name === 'symbol' || name === '__proto__' || nodes.get(receiver) !== node) return giveUp();
      touch(node, name);
      return Reflect.set(fields, name, value);
    },
    defineProperty: giveUp,
    preventExtensions: giveUp,
    setPrototypeOf: giveUp,
  };

  const nodeOf = (fields: Fields): Node => required(nodes.get(fields), 'a tracked object');

  /**
   * Copies a value, and reuses only the parts that were at the same place before, so that no object is in two places.
   */
  function copy(value: unknown, before: unknown, depth: number): unknown {
    if (typeof value === 'string' || typeof value === 'boolean' || value === null) return value;
    if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
    if (typeof value !== 'object' || depth >= limits.nesting) return giveUp();
    if (Array.isArray(value)) {
      const old = watched.get(before);
      if (old?.proxy === value && old.hasOnlyGrown()) return copyEnd(old, depth + 1);
      const original = old?.original() ?? (Array.isArray(before) ? before : []);
      return copyList(watched.get(value)?.list ?? value, original, depth + 1);
    }
    if (value === before) return value;
    const source = nodes.get(value)?.fields ?? value;
    return isPlain(source) ? copyObject(source, before, depth + 1) : giveUp();
  }

  /** Copies what was added to a list, in place. */
  function copyEnd({ list, length }: WatchedList, depth: number): unknown[] {
    for (let index = length; index < list.length; index++) list[index] = copyEntry(list[index], depth);
    return list;
  }

  /** Nothing would note a change to a list that is directly inside a list. */
  function copyEntry(entry: unknown, depth: number): unknown {
    return Array.isArray(entry) ? giveUp() : copy(entry, undefined, depth);
  }

  function copyList(
    source: readonly unknown[],
    before: readonly unknown[],
    depth: number,
  ): readonly unknown[] {
    const shorter = Math.min(source.length, before.length);
    let next = 0;
    while (next < shorter && source[next] === before[next]) next++;
    if (next === source.length && next === before.length) return before;
    const list = before.slice(0, next);
    for (let index = next; index < source.length; index++) {
      const entry = source[index];
      // The entries after one that was removed or replaced are still reused.
      if (entry !== before[next] && entry === before[next + 1]) next++;
      if (typeof entry === 'object' && entry === before[next]) list[index] = before[next++];
      else list[index] = copyEntry(entry, depth);
    }
    return list;
  }

  function copyObject(source: Fields, before: unknown, depth: number): Fields {
    const replaced = typeof before === 'object' && before !== null ? nodes.get(before) : undefined;
    const fields: Fields = {};
    for (const name of Object.keys(source)) {
      if (name === '__proto__') giveUp();
      const value = source[name];
      if (value !== undefined) fields[name] = copy(value, replaced && earlier(replaced, name), depth);
    }
    const node = { fields, depth };
    const proxy = new Proxy(fields, traps);
    nodes.set(fields, node).set(proxy, node);
    return proxy;
  }

  function earlier(node: Node, name: string): unknown {
    const before = touched.get(node);
    if (before?.has(name)) return before.get(name);
    return Object.hasOwn(node.fields, name) ? node.fields[name] : undefined;
  }

  function copyTouched(): void {
    for (const [{ fields, depth }, before] of touched) {
      for (const [name, value] of before) {
        if (Object.hasOwn(fields, name) && fields[name] !== undefined)
          fields[name] = copy(fields[name], value, depth);
        else delete fields[name];
      }
    }
    touched.clear();
    for (const { name, reads } of watched.values()) if (reads() > LONG_LIST) walked.add(name);
    watched.clear();
  }

  const holder = copyObject({ state: start }, undefined, 0);
  return {
    current: () => nodeOf(holder).fields.state,
    evolve(step) {
      mayList += LISTED_FIELDS.perEvent;
      // `structuredClone` throws on a proxy, and an `evolve` that caught this would go on to another result.
      const { structuredClone } = globalThis;
      globalThis.structuredClone = giveUp;
      try {
        const next = step(holder.state);
        if (next === undefined) giveUp();
        holder.state = next;
        copyTouched();
      } catch {
        hasGivenUp = true;
      } finally {
        globalThis.structuredClone = structuredClone;
      }
      if (hasGivenUp) giveUp();
    },
  };
}
