import type { ReactNode } from 'react';
import type { RunSummary } from '../../../../features/workflows/api/summary.ts';
import { RUN_STATUSES, shownStatusOf } from '../../../../features/workflows/runs/status.ts';
import { path, useApp } from '../../api.ts';
import { duration, oneLine } from '../../format.ts';
import { here, href, navigate, useParam } from '../../location.ts';
import { Lookup } from '../../parts/inputs.tsx';
import { useNow } from '../../parts/now.ts';
import { Card, Page, Segments, Tabs } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { type Column, PagedTable } from '../../parts/table.tsx';
import { Status, Time } from '../../parts/values.tsx';

export type Timed = Pick<RunSummary, 'startedAt' | 'endedAt'>;

export function Elapsed({ of: { startedAt, endedAt } }: { of: Timed }): ReactNode {
  const now = useNow();
  return duration(Math.max((endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt), 0));
}

export function RunStatusBadge({ run }: { run: RunSummary }): ReactNode {
  return <Status of={shownStatusOf(run)} />;
}

/** Describes where a run is, or how it ended. Successful runs differ in their last step and their result. */
function stepOrOutcomeOf({
  status,
  reason,
  at,
  lastStep,
  result,
  resultOmitted,
}: RunSummary): string | undefined {
  if (status !== 'succeeded') return reason ?? at?.join(', ');
  const returned = resultOmitted
    ? 'a large result'
    : result !== undefined && result !== null && oneLine(result);
  return [lastStep && `Ended with ${lastStep}`, returned].filter(Boolean).join(' · ');
}

const columns: readonly Column<RunSummary>[] = [
  { title: 'Key', cell: ({ key }) => <span className="mono">{key}</span> },
  { title: 'Status', cell: (run) => <RunStatusBadge run={run} /> },
  {
    title: 'Step or outcome',
    style: 'fill',
    cell: (run) => <span className="muted">{stepOrOutcomeOf(run)}</span>,
  },
  { title: 'Duration', style: 'number minor', cell: (run) => <Elapsed of={run} /> },
  { title: 'Started', style: 'minor', cell: ({ startedAt }) => <Time of={startedAt} /> },
];

export function RunsPage({ chosen }: { chosen?: string }): ReactNode {
  const app = useApp();
  const workflows = app.data?.nodes.filter(({ kind }) => kind === 'workflow') ?? [];
  const name = chosen ?? workflows[0]?.name;
  const tabs = workflows.map(({ name: title = '' }) => ({
    title,
    href: href(['workflows', title]),
    current: title === name,
  }));
  return (
    <Page
      title="Workflows"
      about={workflows.find((workflow) => workflow.name === name)?.description ?? 'Runs, the newest first.'}
      actions={
        name && (
          <Lookup label="Open a run by key" onSubmit={(key) => navigate(href(['workflows', name, key]))} />
        )
      }
    >
      <Loaded query={app}>
        {() =>
          name ? (
            <>
              <Tabs label="Workflows" tabs={tabs} />
              <RunList workflow={name} />
            </>
          ) : (
            <Empty icon="workflow" title="The app has no workflows" />
          )
        }
      </Loaded>
    </Page>
  );
}

function RunList({ workflow }: { workflow: string }): ReactNode {
  const status = useParam('status');
  const filters = [undefined, ...RUN_STATUSES].map((filter) => ({
    title: filter ?? 'all',
    href: here({ status: filter, cursor: null }),
    current: filter === status,
  }));
  return (
    <>
      <Segments label="Status" tabs={filters} />
      <Card flush>
        <PagedTable
          route={path`/workflows/${workflow}/runs`}
          field="runs"
          query={{ status, results: true }}
          columns={columns}
          keyOf={({ key }) => key}
          hrefOf={({ key }) => href(['workflows', workflow, key])}
          empty={<Empty icon="workflow" title={status ? `No ${status} runs` : 'No runs yet'} />}
        />
      </Card>
    </>
  );
}
