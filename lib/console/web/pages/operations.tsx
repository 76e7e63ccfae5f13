import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Job } from '../../../core/jobs/stored.ts';
import type { RemoteLag, SubscriberLag } from '../../../ops/flows/types.ts';
import { api, path } from '../api.ts';
import { oneLine } from '../format.ts';
import { href, navigate } from '../location.ts';
import { Confirm } from '../parts/dialog.tsx';
import { JobProgress } from '../parts/job.tsx';
import { isBehind, Lag, SampleNote, useLag } from '../parts/lag.tsx';
import { Card, Page } from '../parts/page.tsx';
import { RebuildProgress } from '../parts/rebuild.tsx';
import { RemoteLagText, RemoteStatus } from '../parts/remote-lag.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { type Column, PagedTable, Table } from '../parts/table.tsx';
import { Status, Time } from '../parts/values.tsx';

const subscriberColumns: readonly Column<SubscriberLag>[] = [
  {
    title: 'Subscriber',
    cell: ({ id, paused }) => (
      <>
        {id} {paused && <Status of="paused" />}
      </>
    ),
  },
  { title: 'Lag', style: 'fill', cell: (lag) => <Lag of={lag} /> },
  { title: 'Incidents', style: 'number', cell: (lag) => <IncidentCount lag={lag} /> },
  { title: 'Delivery', style: 'number', cell: (lag) => <PauseButton of="subscribers" {...lag} /> },
];

const remoteColumns: readonly Column<RemoteLag>[] = [
  {
    title: 'Other app',
    cell: (lag) => (
      <>
        {lag.app} <RemoteStatus of={lag} />
      </>
    ),
  },
  { title: 'Lag behind it', style: 'fill', cell: (lag) => <RemoteLagText of={lag} /> },
];

/**
 * Subscribers with incidents come first, then those that are paused or behind. Among equals, the app's come before
 * Baton's.
 */
function byUrgency(a: SubscriberLag, b: SubscriberLag): number {
  const weight = (lag: SubscriberLag): number =>
    4 * lag.incidents + 2 * Number(lag.paused || isBehind(lag)) - Number(/^platform\.|\._/.test(lag.id));
  return weight(b) - weight(a) || a.id.localeCompare(b.id);
}

export function SubscribersPage(): ReactNode {
  const lag = useLag();
  return (
    <Page
      title="Subscribers"
      about="Everything that follows logs, those in trouble first."
      actions={<Reconcile />}
    >
      {lag.data?.remotes && (
        <Card flush>
          <Table
            stacks
            rows={lag.data.remotes}
            columns={remoteColumns}
            keyOf={({ app }) => app}
            empty={null}
          />
        </Card>
      )}
      <Card flush>
        <Loaded query={lag}>
          {({ subscribers }) => (
            <Table
              stacks
              rows={subscribers.toSorted(byUrgency)}
              columns={subscriberColumns}
              keyOf={({ id }) => id}
              empty={<Empty icon="processor" title="The app has no subscribers" />}
            />
          )}
        </Loaded>
      </Card>
      <SampleNote report={lag.data} />
    </Page>
  );
}

export function IncidentCount({ lag: { id, incidents } }: { lag: SubscriberLag }): ReactNode {
  const capped = incidents === useLag().data?.incidentLimit;
  if (incidents === 0) return <span className="muted">0 incidents</span>;
  return (
    <Link className="badge bad" href={href(['incidents'], { subscriber: id })}>
      {incidents}
      {capped && '+'} open
    </Link>
  );
}

export function PauseButton({
  of,
  id,
  paused,
}: {
  of: 'subscribers' | 'subscriptions';
  id: string;
  paused?: boolean;
}): ReactNode {
  const [label, verb] = paused ? ['Resume', 'resume'] : ['Pause', 'pause'];
  return (
    <Confirm
      label={label}
      question={`${label} ${id}?`}
      act={() => api.call('POST', path`/${of}/${id}/${verb}`)}
    >
      {paused
        ? 'It catches up with everything that has waited, each key in order.'
        : 'Its events wait in their logs until it is resumed. Nothing is lost.'}
    </Confirm>
  );
}

function Reconcile(): ReactNode {
  const act = (): Promise<void> => api.call('POST', '/reconcile').then(() => navigate(href(['jobs'])));
  return (
    <Confirm label="Reconcile" question="Reconcile every log?" act={act}>
      A job compares all logs with every subscriber's progress, and wakes whatever is behind. It reads the
      whole store.
    </Confirm>
  );
}

const jobColumns: readonly Column<Job>[] = [
  { title: 'Job', cell: ({ kind }) => <strong>{kind}</strong> },
  { title: 'Progress', cell: progressOf },
  {
    title: 'Details',
    style: 'fill minor',
    cell: ({ params, result }) => (
      <span className="mono muted">{`${oneLine(params)}  ${oneLine(result)}`}</span>
    ),
  },
  { title: 'By', style: 'minor', cell: ({ by }) => by },
  { title: 'Started', style: 'minor', cell: ({ createdAt }) => <Time of={createdAt} /> },
];

function progressOf(job: Job): ReactNode {
  if (job.kind === 'rebuild') return <RebuildProgress job={job} />;
  const { status, state, error, dueAt = 0 } = job;
  if (status !== 'running' || state !== undefined || error || dueAt <= Date.now())
    return <JobProgress job={job} />;
  return (
    <span className="job">
      <Status of="scheduled" />
      <span className="muted">
        starts <Time of={dueAt} />
      </span>
    </span>
  );
}

export function JobsPage(): ReactNode {
  return (
    <Page title="Jobs" about="Long work, which survives any interruption." actions={<Reconcile />}>
      <Card flush>
        <PagedTable
          route="/jobs"
          field="jobs"
          columns={jobColumns}
          keyOf={({ id }) => id}
          empty={
            <Empty icon="schedule" title="No jobs yet">
              Rebuilds, replays, reconciliations and bulk decisions appear here.
            </Empty>
          }
        />
      </Card>
    </Page>
  );
}
