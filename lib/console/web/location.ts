import { navigate, usePathname, useSearch } from 'wouter/use-browser-location';

type Params = Readonly<Record<string, string | number | null | undefined>>;

const BASE = '/console/';

/** The address of a page. Its parts may be any text. */
export function href(parts: readonly string[], params: Params = {}): string {
  return BASE + parts.map(encodedPart).join('/') + searchOf(params);
}

/**
 * A browser would drop a part that is only dots, so such a part gets a semicolon, which encoded text never contains.
 */
function encodedPart(part: string): string {
  return encodeURIComponent(part).replace(/^\.\.?$/, '$&;');
}

/** The address of this page, with some of its parameters changed. */
export function here(changes: Params): string {
  return (
    location.pathname + searchOf({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes })
  );
}

function searchOf(params: Params): string {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

// This hook and `useParam` read the raw address, because the router decodes `%2F` and `%252F` to the same text.
export function usePathParts(): string[] {
  const parts = usePathname().slice(BASE.length).split('/').filter(Boolean);
  try {
    return parts.map((part) => decodeURIComponent(part.replace(/;$/, '')));
  } catch {
    return parts;
  }
}

export function useParam(name: string): string | undefined {
  return new URLSearchParams(useSearch()).get(name) ?? undefined;
}

/** Changes parameters without adding an entry to the browser's history. */
export function setParams(changes: Params): void {
  navigate(here(changes), { replace: true });
}

export { navigate };
