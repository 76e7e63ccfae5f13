import { keepPreviousData, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { LONG_POLL_SECONDS } from '../../../../client/transport.ts';
import type { TopicHistory } from '../../../../features/topics/reading/history.ts';
import { api, path } from '../../api.ts';

const PAGE_SIZE = 50;
const RETRY_MS = 2000;
/** On a busy topic, the page is drawn no more often than this. */
const DRAW_MS = 250;

/** The page of a topic that ends at `cursor`. Without one it is the last page, and is read again as events arrive. */
export function useTail(topic: string, cursor: string | undefined): UseQueryResult<TopicHistory> {
  const route = path`/topics/${topic}/history`;
  return useQuery({
    queryKey: [route, cursor],
    async queryFn({ client, queryKey, signal }) {
      const shown = client.getQueryState<TopicHistory>(queryKey);
      if (!cursor && shown?.status === 'success') {
        const query = { cursor: shown.data?.end, wait: LONG_POLL_SECONDS, limit: 1 };
        await api.call('GET', path`/topics/${topic}/events`, { query, signal });
      }
      return api.call<TopicHistory>('GET', route, { query: { cursor, limit: PAGE_SIZE }, signal });
    },
    refetchInterval: ({ state }) => (state.error ? RETRY_MS : !cursor && DRAW_MS),
    placeholderData: keepPreviousData,
  });
}
