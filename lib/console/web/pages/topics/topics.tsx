import type { ReactNode } from 'react';
import type { TopicHistory } from '../../../../features/topics/reading/history.ts';
import type { TopicSummary } from '../../../../features/topics/topic.ts';
import type { Envelope } from '../../../../model/messages.ts';
import { api, path, useGet } from '../../api.ts';
import { counted } from '../../format.ts';
import { here, href, navigate, useParam } from '../../location.ts';
import { Confirm } from '../../parts/dialog.tsx';
import { eventColumns, MessageCard } from '../../parts/events.tsx';
import { Card, Details, Page } from '../../parts/page.tsx';
import { Empty, Loaded, Notice } from '../../parts/states.tsx';
import { type Column, PagedTable, PageLinks, Table } from '../../parts/table.tsx';
import { Status } from '../../parts/values.tsx';
import { useTail } from './tail.ts';

const columns: readonly Column<TopicSummary>[] = [
  { title: 'Topic', style: 'fill', cell: ({ name }) => name },
  { title: 'Made', style: 'minor', cell: ({ declared }) => (declared ? 'in code' : 'through the API') },
  { title: 'Kept', style: 'minor', cell: ({ keep }) => (keep ? counted(keep.days, 'day') : 'for good') },
  { title: 'Partitions', style: 'number', cell: ({ partitions }) => partitions },
  { title: 'Events', style: 'number', cell: ({ size }) => size.toLocaleString('en') },
];

export function TopicsPage(): ReactNode {
  return (
    <Page
      title="Topics"
      about="Logs that subscriptions pull from, or are pushed from. Open one for a live tail."
    >
      <Card flush>
        <PagedTable
          route="/topics"
          field="topics"
          columns={columns}
          keyOf={({ name }) => name}
          hrefOf={({ name }) => href(['topics', name])}
          empty={
            <Empty icon="topic" title="No topics yet">
              Declare one in the app, or make one with <code>PUT /topics/NAME</code>.
            </Empty>
          }
        />
      </Card>
    </Page>
  );
}

const tailColumns = eventColumns.toSpliced(1, 0, {
  title: 'Key',
  style: 'minor',
  cell: ({ key }: Envelope) => <span className="mono">{key}</span>,
});

export function TopicPage({ name }: { name: string }): ReactNode {
  const topic = useGet<TopicSummary>(path`/topics/${name}`).data;
  const cursor = useParam('cursor');
  const tail = useTail(name, cursor);
  const chosen = useParam('event');
  const end = tail.data?.end;
  const newer = cursor && topic && tail.data && !tail.isPlaceholderData ? topic.size - lastOf(tail.data) : 0;
  const remove = (): Promise<void> =>
    api.call('DELETE', path`/topics/${name}`).then(() => navigate(href(['topics'])));
  return (
    <Page
      title={name}
      up={['Topics', href(['topics'])]}
      badge={!tail.error && <Status of={cursor ? 'paused' : 'live'} />}
      about={
        topic &&
        `${counted(topic.size, 'event')} in ${counted(topic.partitions, 'partition')}, the newest first.`
      }
      actions={
        <>
          <button
            type="button"
            disabled={!cursor && !end}
            onClick={() => navigate(here({ cursor: cursor ? null : end }))}
          >
            {cursor ? 'Resume the tail' : 'Pause the tail'}
          </button>
          {topic && (
            <Confirm label="Delete" question={`Delete ${name}?`} destructive act={remove}>
              Its events are removed for good, and so are the subscriptions that follow no other topic.
            </Confirm>
          )}
        </>
      }
    >
      {newer > 0 && <Notice tone="info">Not on this page: {counted(newer, 'newer event')}.</Notice>}
      <div className={chosen && 'split detail-first'}>
        <Card flush>
          <Loaded query={tail}>{(page) => <TailTable page={page} chosen={chosen} />}</Loaded>
        </Card>
        {chosen && <ChosenEvent topic={name} id={chosen} />}
      </div>
    </Page>
  );
}

/** How many events the topic has up to the end of a page. */
function lastOf({ older, events }: TopicHistory): number {
  return older + events.length;
}

function TailTable({ page, chosen }: { page: TopicHistory; chosen?: string }): ReactNode {
  const { events, older, cursor } = page;
  return (
    <>
      <Table
        rows={events}
        columns={tailColumns}
        keyOf={({ id }) => id}
        hrefOf={({ id }) => here({ event: id })}
        selected={chosen}
        empty={<Empty icon="topic" title="Waiting for the first event" />}
      />
      {cursor && (
        <PageLinks links={{ 'Older events': here({ cursor }) }}>
          Before these: {counted(older, 'older event')}.
        </PageLinks>
      )}
    </>
  );
}

/** The event is read by its id, so it stays on the page when the tail moves on. */
function ChosenEvent({ topic, id }: { topic: string; id: string }): ReactNode {
  const query = useGet<Envelope>(path`/topics/${topic}/history/${id}`, { seconds: 3600 });
  return (
    <Details of={id}>
      <Loaded query={query}>{(event) => <MessageCard event={event} inTopic />}</Loaded>
    </Details>
  );
}
