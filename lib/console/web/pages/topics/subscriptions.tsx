import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type {
  PartitionPosition,
  SubscriptionSummary,
} from '../../../../features/topics/subscriptions/describe.ts';
import { api, path, useGet } from '../../api.ts';
import { counted } from '../../format.ts';
import { href, navigate } from '../../location.ts';
import { Confirm } from '../../parts/dialog.tsx';
import { Card, Facts, Page } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { type Column, PagedTable, Table } from '../../parts/table.tsx';
import { Status, Time } from '../../parts/values.tsx';
import { PauseButton } from '../operations.tsx';

function statusOf({ name, paused, held, incidents }: SubscriptionSummary): ReactNode {
  return (
    <>
      <Status of={paused ? 'paused' : held > 0 ? 'stuck' : 'active'} />{' '}
      {incidents > 0 && (
        <Link className="badge bad" href={href(['incidents'], { subscriber: name })}>
          {counted(incidents, 'open incident')}
        </Link>
      )}
    </>
  );
}

const columns: readonly Column<SubscriptionSummary>[] = [
  { title: 'Subscription', cell: ({ name }) => name },
  { title: 'Status', cell: statusOf },
  { title: 'Topics', style: 'minor', cell: ({ topics }) => topics.join(', ') },
  {
    title: 'Delivery',
    style: 'fill minor',
    cell: ({ url }) => <span className="muted">{deliveryOf(url)}</span>,
  },
  { title: 'Lag', style: 'number', cell: ({ lag }) => lag.toLocaleString('en') },
];

function deliveryOf(url: string | undefined): string {
  return url ? `Pushed to ${url}` : 'Pulled';
}

export function SubscriptionsPage(): ReactNode {
  return (
    <Page
      title="Subscriptions"
      about="Consumers outside the app. Their lag is exact: the events not yet acknowledged."
    >
      <Card flush>
        <PagedTable
          route="/subscriptions"
          field="subscriptions"
          columns={columns}
          keyOf={({ name }) => name}
          hrefOf={({ name }) => href(['subscriptions', name])}
          empty={
            <Empty icon="subscription" title="No subscriptions yet">
              Make one with <code>PUT /subscriptions/NAME</code>.
            </Empty>
          }
        />
      </Card>
    </Page>
  );
}

const positionColumns: readonly Column<PartitionPosition>[] = [
  { title: 'Topic', cell: ({ topic }) => <Link href={href(['topics', topic])}>{topic}</Link> },
  {
    title: 'Partition',
    style: 'fill',
    cell: ({ partition, incident }) => (
      <>
        {partition}{' '}
        {incident && (
          <Link className="badge bad" href={href(['incidents', incident])}>
            held by an incident
          </Link>
        )}
      </>
    ),
  },
  { title: 'Position', style: 'number minor', cell: ({ position }) => position.toLocaleString('en') },
  { title: 'Lag', style: 'number', cell: ({ lag }) => lag.toLocaleString('en') },
];

export function SubscriptionPage({ name }: { name: string }): ReactNode {
  const route = path`/subscriptions/${name}`;
  const query = useGet<SubscriptionSummary>(route);
  const remove = (): Promise<void> => api.call('DELETE', route).then(() => navigate(href(['subscriptions'])));
  return (
    <Page
      title={name}
      up={['Subscriptions', href(['subscriptions'])]}
      badge={query.data && statusOf(query.data)}
      actions={
        query.data && (
          <>
            <PauseButton of="subscriptions" id={name} paused={query.data.paused} />
            <Confirm label="Delete" question={`Delete ${name}?`} destructive act={remove}>
              Its position is lost and its incidents are closed. The events stay in their topics.
            </Confirm>
          </>
        )
      }
    >
      <Loaded query={query}>
        {({ url, ordered, ackSeconds, retry, createdAt, positions }) => (
          <>
            <Facts
              inRow
              of={{
                Delivery: deliveryOf(url),
                Order: ordered ? 'Ordered' : 'Unordered',
                'Time to acknowledge': `${ackSeconds} s`,
                Retry: `${counted(retry.attempts, 'attempt')}, ${retry.kind === 'fixed' ? 'every' : 'backing off from'} ${retry.seconds} s`,
                Created: <Time of={createdAt} />,
              }}
            />
            <Card flush>
              <Table
                rows={positions}
                columns={positionColumns}
                keyOf={({ topic, partition }) => `${topic} ${partition}`}
                empty={<Empty icon="topic" title="It follows no topic" />}
              />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}
