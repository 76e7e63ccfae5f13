import type { ReactNode } from 'react';
import type { LogPage } from '../../../../core/log/catalogue.ts';
import { path, useApp } from '../../api.ts';
import { href, navigate } from '../../location.ts';
import { Lookup } from '../../parts/inputs.tsx';
import { Card, Page, Tabs } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { type Column, PagedTable } from '../../parts/table.tsx';
import { Time } from '../../parts/values.tsx';

export function LogsPage({ chosen }: { chosen?: string }): ReactNode {
  const app = useApp();
  const stream = chosen ?? app.data?.streams[0];
  return (
    <Page
      title="Logs"
      about="Each key of a stream has one log of events, in order. The newest logs come first."
      actions={
        stream && (
          <Lookup
            label={`Open a key of ${stream}`}
            onSubmit={(key) => navigate(href(['logs', stream, key]))}
          />
        )
      }
    >
      <Loaded query={app}>
        {({ streams }) => (
          <>
            <Tabs
              label="Streams"
              tabs={streams.map((name) => ({
                title: name,
                href: href(['logs', name]),
                current: name === stream,
              }))}
            />
            {stream ? <LogList stream={stream} /> : <Empty icon="log" title="The app declares no events" />}
          </>
        )}
      </Loaded>
    </Page>
  );
}

const columns: readonly Column<LogPage['logs'][number]>[] = [
  { title: 'Key', style: 'fill', cell: ({ key }) => <span className="mono">{key}</span> },
  { title: 'Created', cell: ({ createdAt }) => <Time of={createdAt} /> },
];

function LogList({ stream }: { stream: string }): ReactNode {
  return (
    <Card flush>
      <PagedTable
        route={path`/logs/${stream}`}
        field="logs"
        columns={columns}
        keyOf={({ key }) => key}
        hrefOf={({ key }) => href(['logs', stream, key])}
        empty={<Empty icon="log" title={`Nothing has been written to ${stream} yet`} />}
      />
    </Card>
  );
}
