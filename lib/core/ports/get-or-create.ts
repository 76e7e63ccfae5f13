/** What `Map` and `WeakMap` have in common. */
interface Lookup<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

/** The value of a key. If the map has none, `create` makes it, and the map keeps it. */
export function getOrCreate<K, V>(map: Lookup<K, V>, key: NoInfer<K>, create: () => NoInfer<V>): V {
  const known = map.get(key);
  if (known !== undefined) return known;
  const created = create();
  map.set(key, created);
  return created;
}
