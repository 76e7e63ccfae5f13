import { useState } from 'react';
import { fullNameOf, useIdentity } from './stage.tsx';

/**
 * State that this tab keeps through Back and a reload, separately for each stage. Setting `undefined` removes it.
 * `subject` must not change.
 */
export function useSessionState<T>(subject: string): [T | undefined, (value: T | undefined) => void] {
  const name = `${fullNameOf(useIdentity().data)}: ${subject}`;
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
