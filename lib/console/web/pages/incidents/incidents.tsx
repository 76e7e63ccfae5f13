import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { Incident } from '../../../../ops/incidents/describe.ts';
import type { Cause } from '../../../../ops/incidents/list.ts';
import { useGet } from '../../api.ts';
import { logName } from '../../format.ts';
import { href, useParam } from '../../location.ts';
import { Card, Page, Tabs } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { type Column, PagedTable } from '../../parts/table.tsx';
import { Status, Time } from '../../parts/values.tsx';
import { BulkOutcome, DecideAll } from './bulk.tsx';
import { statusOf } from './incident.tsx';

const allClear = (
  <Empty icon="check" title="No open incidents">
    What retries and repair cannot solve waits here for a person.
  </Empty>
);

export function IncidentsPage(): ReactNode {
  const [status, cause, subscriber] = [useParam('status'), useParam('cause'), useParam('subscriber')];
  const [jobs, setJobs] = useState<readonly string[]>([]);
  const addJob = (id: string): void => setJobs((earlier) => [...earlier, id]);
  const tabs = [
    { title: 'By cause', href: href(['incidents']), current: !status && !subscriber },
    {
      title: 'Open',
      href: href(['incidents'], { status: 'open' }),
      current: status === 'open' || !!subscriber,
    },
    { title: 'Resolved', href: href(['incidents'], { status: 'resolved' }), current: status === 'resolved' },
  ];
  return (
    <Page
      title="Incidents"
      about="Each holds the later events of its key, for one subscriber. Everything else goes on."
    >
      <Tabs label="Incidents" tabs={tabs} />
      {jobs.map((id) => (
        <BulkOutcome key={id} id={id} />
      ))}
      {!status && !subscriber && <Causes only={cause} onJob={addJob} />}
      {(status || cause || subscriber) && <IncidentList filter={{ status, cause, subscriber }} />}
    </Page>
  );
}

type OnJob = (id: string) => void;

function Causes({ only, onJob }: { only?: string; onJob: OnJob }): ReactNode {
  return (
    <Card flush>
      <Loaded query={useGet<{ causes: Cause[] }>('/incident-causes')}>
        {({ causes }) => {
          const shown = causes.filter(({ cause }) => !only || cause === only);
          if (shown.length === 0) return !only && allClear;
          return shown.map((group) => <CauseRow key={group.cause} group={group} onJob={onJob} />);
        }}
      </Loaded>
    </Card>
  );
}

function CauseRow({ group, onJob }: { group: Cause; onJob: OnJob }): ReactNode {
  const { cause, subscriber, type, error, count, openedAt } = group;
  return (
    <div className="cause">
      <span className="count">{count.toLocaleString('en')}</span>
      <Link data-row href={href(['incidents'], { cause })}>
        <strong>{error.message}</strong>
        <span className="muted">
          {error.name} in {subscriber}, on {type} · first <Time of={openedAt} />
        </span>
      </Link>
      <div className="actions">
        <DecideAll cause={cause} action="retry" onJob={onJob} />
        <DecideAll cause={cause} action="discard" onJob={onJob} />
      </div>
    </div>
  );
}

const shared: readonly Column<Incident>[] = [
  { title: 'Log or key', cell: (incident) => <span className="mono">{logName(incident)}</span> },
  { title: 'Error', style: 'fill', cell: ({ error }) => error.message },
  { title: 'Subscriber', style: 'minor', cell: ({ subscriber }) => subscriber },
];

const openColumns: readonly Column<Incident>[] = [
  ...shared,
  { title: 'Held', style: 'number', cell: ({ held }) => held.toLocaleString('en') },
  { title: 'Opened', style: 'minor', cell: ({ openedAt }) => <Time of={openedAt} /> },
];

const resolvedColumns: readonly Column<Incident>[] = [
  ...shared,
  {
    title: 'Decision',
    cell: (incident) => (
      <>
        <span className="badge plain">{incident.resolution?.action}</span>{' '}
        {statusOf(incident) !== 'resolved' && <Status of={statusOf(incident)} />}
      </>
    ),
  },
  { title: 'By', cell: ({ resolution }) => resolution && <Author of={resolution.by} /> },
  {
    title: 'Resolved',
    style: 'minor',
    cell: ({ resolution }) => resolution && <Time of={resolution.time} />,
  },
];

/** An ARN is too long for a cell, and its end is what names the person. */
function Author({ of }: { of: string }): ReactNode {
  return <span title={of}>{of.replace(/^arn:[^/]*\//, '')}</span>;
}

type Filter = Readonly<Record<'status' | 'cause' | 'subscriber', string | undefined>>;

function IncidentList({ filter }: { filter: Filter }): ReactNode {
  const resolved = filter.status === 'resolved';
  return (
    <Card flush title={filter.subscriber}>
      <PagedTable
        route="/incidents"
        field="incidents"
        query={filter}
        stacks={resolved}
        columns={resolved ? resolvedColumns : openColumns}
        keyOf={({ id }) => id}
        hrefOf={({ id }) => href(['incidents', id])}
        empty={<NoneAtAll filter={filter} />}
      />
    </Card>
  );
}

function NoneAtAll({ filter: { status, cause, subscriber } }: { filter: Filter }): ReactNode {
  if (status === 'resolved') return <Empty icon="incident" title="Nothing has been resolved yet" />;
  if (cause) return <Empty icon="check" title="No incident of this cause is open" />;
  return subscriber ? <Empty icon="check" title={`${subscriber} has no open incidents`} /> : allClear;
}
