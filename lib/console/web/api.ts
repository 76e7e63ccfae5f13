import { QueryClient, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { type CallOptions, transport } from '../../client/browser.ts';
import { isBatonError } from '../../model/errors.ts';
import type { AppMap } from '../../ops/flows/types.ts';
import { useParam } from './location.ts';

export { path } from '../../client/transport.ts';

// Pages poll, so a failed call is shown at once instead of being retried.
export const api = transport({ url: location.origin, attempts: 1, timeoutSeconds: 120 });

export const queryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: 'always' } },
});

const PAGE_SIZE = 25;

export interface GetOptions {
  readonly query?: CallOptions['query'];
  /** How often the route is read again while the page is visible. Default: 3. */
  readonly seconds?: number;
}

export function useGet<T>(route: string, { query, seconds = 3 }: GetOptions = {}): UseQueryResult<T> {
  const result = useQuery({
    queryKey: [route, query],
    queryFn: ({ signal }) => api.call<T>('GET', route, { query, signal }),
    refetchInterval: seconds * 1000,
    staleTime: seconds * 100,
  });
  // Earlier data stays on the page after a failure, except after a 404: a deleted thing must not keep its buttons.
  return result.isError && isBatonError(result.error) && result.error.status === 404
    ? { ...result, data: undefined, isLoadingError: true, isRefetchError: false }
    : result;
}

/** One page of a list. Its cursor is in the address, so that each page has a link and none costs more than the first. */
export function usePage<T>(
  route: string,
  query: CallOptions['query'] = {},
): UseQueryResult<T & { readonly cursor: string | null }> {
  return useGet(route, { query: { ...query, limit: PAGE_SIZE, cursor: useParam('cursor') } });
}

export function useApp(): UseQueryResult<AppMap> {
  return useGet('/app', { seconds: 30 });
}
