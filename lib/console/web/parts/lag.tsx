import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { sum } from '../../../core/ports/sum.ts';
import type { LagReport, SubscriberLag } from '../../../ops/flows/types.ts';
import { api } from '../api.ts';
import { counted, duration } from '../format.ts';
import { Icon } from './icon.tsx';
import { useNow } from './now.ts';
import { Status } from './values.tsx';

/** A measurement takes several reads for every stream, so it is repeated only as often as it is likely to change. */
const REFRESH_MS = { catchingUp: 3000, held: 10_000, healthy: 30_000 };

export function useLag(): UseQueryResult<LagReport> {
  return useQuery({
    queryKey: ['/lag'],
    queryFn: ({ signal }) => api.call<LagReport>('GET', '/lag', { signal }),
    refetchInterval: ({ state }) =>
      Math.min(
        REFRESH_MS.healthy,
        ...(state.data?.subscribers ?? []).map(refreshMsFor),
        ...(state.data?.remotes ?? [])
          .filter(({ pending, error }) => pending > 0 || error)
          .map(() => REFRESH_MS.held),
      ),
    staleTime: REFRESH_MS.catchingUp,
  });
}

function refreshMsFor(lag: SubscriberLag): number {
  const { paused, incidents, queued, heldBack } = lag;
  if (paused || (incidents > 0 && queued === 0)) return REFRESH_MS.held;
  if (isBehind(lag)) return REFRESH_MS.catchingUp;
  return heldBack ? REFRESH_MS.held : REFRESH_MS.healthy;
}

export function isBehind({ pending, queued, heldBack }: SubscriberLag): boolean {
  return pending - (heldBack?.count ?? 0) + queued > 0;
}

/** Shows badges for whatever is wrong with a part, or with the parts of a domain. A healthy part has none. */
export function Health({ of }: { of: string }): ReactNode {
  const { data } = useLag();
  if (!data) return null;
  const lags = data.subscribers.filter(({ id }) => id === of || id.startsWith(`${of}.`));
  const incidents = lags.reduce((sum, lag) => sum + lag.incidents, 0);
  const capped = lags.some((lag) => lag.incidents === data.incidentLimit);
  return (
    <span className="health">
      {lags.some(({ paused }) => paused) && <Status of="paused" />}
      {lags.some(isBehind) && <LagBadge lags={lags.filter(isBehind)} />}
      {[...new Set(lags.flatMap(({ heldBack }) => heldBack?.reasons ?? []))].map((reason) => (
        <span key={reason} className="badge plain" title="Flow control holds messages back">
          {reason}
        </span>
      ))}
      {incidents > 0 && (
        <span className="badge bad" title="Open incidents">
          <Icon name="incident" />
          {incidents}
          {capped && '+'}
        </span>
      )}
    </span>
  );
}

function LagBadge({ lags }: { lags: readonly SubscriberLag[] }): ReactNode {
  const now = useNow();
  const [oldestAt] = lags.flatMap((lag) => lag.oldestAt ?? []).sort();
  const byQueue = new Map(lags.map((lag) => [lag.queue, lag.queued]));
  const queued = sum([...byQueue.values()]);
  const atLeast = lags.every(({ exact }) => exact) ? '' : '≥ ';
  return (
    <span className="badge warn" title={lags.map((lag) => `${lag.id}: ${lagText(lag, now)}`).join('\n')}>
      <Icon name="schedule" />
      {oldestAt ? atLeast + ageOf(oldestAt, now) : `${queued.toLocaleString('en')} queued`}
    </span>
  );
}

export function Lag({ of }: { of: SubscriberLag }): ReactNode {
  return <span className={isBehind(of) ? 'warn' : 'muted'}>{lagText(of, useNow())}</span>;
}

function ageOf(time: string, now: number): string {
  return duration(Math.max(now - Date.parse(time), 0));
}

function lagText(lag: SubscriberLag, now: number): string {
  const { pending, oldestAt, exact, queued, sampledLogs, paused, heldBack } = lag;
  const inQueue = queued > 0 ? `About ${queued.toLocaleString('en')} in its queue` : '';
  if (oldestAt) {
    const [count, age] = [pending.toLocaleString('en'), ageOf(oldestAt, now)];
    const waiting = heldBack ? `waiting (${heldBack.reasons.join(', ')})` : 'waiting';
    if (exact) return `${count} ${waiting}, the oldest for ${age}`;
    return `At least ${count} ${waiting}, the oldest for at least ${age}${inQueue && `. ${inQueue}`}`;
  }
  if (inQueue) return inQueue;
  if (exact) return 'No lag';
  const sample = counted(sampledLogs, 'newest log');
  return paused ? `Unknown: nothing was found in its ${sample}` : `No lag in its queue or its ${sample}`;
}

export function SampleNote({ report }: { report: LagReport | undefined }): ReactNode {
  if (!report) return null;
  const { logs, pausedLogs } = report.sample;
  return (
    <p className="footnote">
      Lag comes from each subscriber's queue, the logs that its incidents hold, and the {logs} newest logs of
      each stream, or {pausedLogs} while it is paused. Where there are other logs, it is a lower bound.
      Incidents are counted up to {report.incidentLimit} a subscriber.
    </p>
  );
}
