import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Job } from '../../../../core/jobs/stored.ts';
import type { AnyIndex } from '../../../../model/views/projection.ts';
import { api, path, useGet } from '../../api.ts';
import { href } from '../../location.ts';
import { Confirm } from '../../parts/dialog.tsx';
import { Health } from '../../parts/lag.tsx';
import { Card, Page } from '../../parts/page.tsx';
import { RebuildProgress } from '../../parts/rebuild.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { type Column, Table } from '../../parts/table.tsx';
import { Status } from '../../parts/values.tsx';

export interface View {
  readonly name: string;
  readonly subscriber: string;
  readonly description?: string;
  readonly kind: 'per-key' | 'cross-key' | 'external';
  readonly indexes: readonly AnyIndex[];
  readonly ready: boolean;
  readonly rebuild: Job | null;
}

export function useViews(): UseQueryResult<{ views: View[] }> {
  return useGet('/views', { seconds: 2 });
}

const columns: readonly Column<View>[] = [
  { title: 'View', cell: ({ name }) => name },
  { title: 'Status', cell: (view) => <ViewStatus view={view} /> },
  {
    title: 'About',
    style: 'fill minor',
    cell: ({ description }) => <span className="muted">{description}</span>,
  },
  { title: 'Kind', style: 'minor', cell: ({ kind }) => kind },
  { title: 'Rebuild', style: 'number minor', cell: (view) => <Rebuild view={view} /> },
];

export function ViewsPage(): ReactNode {
  return (
    <Page
      title="Views"
      about="What events add up to. Each can be built again from the logs, while it is being read."
    >
      <Card flush>
        <Loaded query={useViews()}>
          {({ views }) => (
            <Table
              rows={views}
              columns={columns}
              keyOf={({ name }) => name}
              hrefOf={({ name }) => href(['views', name])}
              empty={<Empty icon="view" title="The app has no views" />}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

export function ViewStatus({ view: { ready, rebuild, subscriber } }: { view: View }): ReactNode {
  return (
    <span className="job">
      <Status of={ready ? 'live' : 'building'} />
      <Health of={subscriber} />
      {rebuild && <RebuildProgress job={rebuild} />}
    </span>
  );
}

export function Rebuild({ view: { name } }: { view: View }): ReactNode {
  return (
    <Confirm
      label="Rebuild"
      question={`Rebuild ${name}?`}
      act={() => api.call('POST', path`/rebuilds/${name}`)}
    >
      It is built anew from every log that it follows. Readers keep the live one until the new one has caught
      up.
    </Confirm>
  );
}
