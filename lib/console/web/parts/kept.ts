import { useState } from 'react';

/** State that this tab keeps through Back and a reload. Setting `undefined` forgets it. `name` must not change. */
export function useKept<T>(name: string): [T | undefined, (value: T | undefined) => void] {
  const [value, setValue] = useState<T | undefined>(
    () => JSON.parse(sessionStorage.getItem(name) ?? 'null') ?? undefined,
  );
  function keep(next: T | undefined): void {
    setValue(next);
    sessionStorage.removeItem(name);
    try {
      if (next !== undefined) sessionStorage.setItem(name, JSON.stringify(next));
    } catch {
      // A value past the browser's quota lasts only while its page is open.
    }
  }
  return [value, keep];
}
