import { type ReactNode, useState } from 'react';
import { dataFoundBy, reportOf, startErasure } from '../../../client/erasure.ts';
import { NOT_REACHED } from '../../../model/personal.ts';
import { type ErasureJob, phaseOf } from '../../../ops/erasure/phase.ts';
import type { ErasureRecord } from '../../../ops/erasure/stored.ts';
import { api, path, useGet, usePage } from '../api.ts';
import { counted } from '../format.ts';
import { href, navigate } from '../location.ts';
import { ActionFailure, Submit, useAction } from '../parts/action.tsx';
import { Confirm } from '../parts/dialog.tsx';
import { Form, Labelled } from '../parts/inputs.tsx';
import { Card, Facts, Page } from '../parts/page.tsx';
import { Empty, Loaded, Notice, Problem } from '../parts/states.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { Id, Status, Time } from '../parts/values.tsx';

/** The subject stays in the page's memory. In its address, it would reach the browser's history and a server's log. */
interface DryRun {
  readonly id: string;
  readonly subject: string;
}

const useJob = (id: string) => useGet<ErasureJob>(path`/erasures/${id}`, { seconds: 1 });

export function ErasuresPage(): ReactNode {
  const [subject, setSubject] = useState('');
  const [dryRun, setDryRun] = useState<DryRun>();
  const find = useAction({
    async act() {
      setDryRun({ subject, id: (await startErasure(api, subject, { dryRun: true })).id });
    },
    refused: 'The dry run did not start.',
    unanswered: 'The dry run may not have started.',
  });
  return (
    <Page title="Erasures" about="Find one person's data, and then export or erase it.">
      <Card>
        <Form onSubmit={find.run}>
          <Labelled label="Subject" hint="exactly as the messages have it, such as a customer's id">
            {(attributes) => (
              <input
                {...attributes}
                required
                autoComplete="off"
                spellCheck={false}
                value={subject}
                onChange={(event) => setSubject(event.target.value)}
              />
            )}
          </Labelled>
          <ActionFailure of={find.failure} />
          <div className="actions">
            <Submit action={find}>Dry run</Submit>
          </div>
        </Form>
      </Card>
      {dryRun?.subject === subject && <DryRunCard key={dryRun.id} {...dryRun} />}
      <Records />
    </Page>
  );
}

function DryRunCard({ id, subject }: DryRun): ReactNode {
  const query = useJob(id);
  const erase = async (): Promise<void> =>
    navigate(href(['erasures', (await startErasure(api, subject)).id]));
  const download = useAction({
    act: () => downloadData(id),
    refused: 'Nothing was exported.',
    unanswered: 'Nothing was exported.',
  });
  return (
    <Card title="What would be erased">
      <Loaded query={query}>
        {(job) => (
          <>
            <Progress job={job} />
            <Found job={job} />
            <ActionFailure of={download.failure} />
            {job.status === 'succeeded' && (
              <Form className="actions" onSubmit={download.run}>
                <Submit action={download}>Export the data</Submit>
                <Confirm label="Erase" question={`Erase ${subject}?`} destructive act={erase}>
                  The dry run found this person's data in {counted(job.done, 'place')}. Erasing it cannot be
                  undone.
                </Confirm>
              </Form>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

async function downloadData(id: string): Promise<void> {
  const lines: string[] = [];
  for await (const item of dataFoundBy(api, id)) lines.push(`${JSON.stringify(item)}\n`);
  const url = URL.createObjectURL(new Blob(lines, { type: 'application/jsonl' }));
  Object.assign(document.createElement('a'), { href: url, download: `${id}.jsonl` }).click();
  URL.revokeObjectURL(url);
}

export function ErasurePage({ id }: { id: string }): ReactNode {
  const query = useJob(id);
  const job = query.data;
  return (
    <Page
      title={job?.params.dryRun ? 'Dry run' : 'Erasure'}
      up={['Erasures', href(['erasures'])]}
      badge={job && <Status of={job.status} />}
    >
      <Loaded query={query}>
        {(loaded) => (
          <Card>
            <Facts of={{ Job: <Id of={id} />, By: loaded.by, Requested: <Time of={loaded.createdAt} /> }} />
            <Progress job={loaded} />
            <Found job={loaded} />
          </Card>
        )}
      </Loaded>
    </Page>
  );
}

function Progress({ job }: { job: ErasureJob }): ReactNode {
  const { status, error, dueAt = 0, updatedAt, done, params } = job;
  if (status === 'failed') return <Problem error={new Error(error)} />;
  if (status === 'running') {
    return (
      <Notice tone="info">
        The job is {phaseOf(job)}.{' '}
        {dueAt > updatedAt && (
          <>
            It goes on <Time of={dueAt} />, also if you leave this page.
          </>
        )}
      </Notice>
    );
  }
  if (done === 0)
    return (
      <Notice tone="warn">Nothing of this subject was found to erase. A subject must match exactly.</Notice>
    );
  if (!params.dryRun && reportOf(job).found[NOT_REACHED])
    return (
      <Notice tone="warn">
        The subject's data has been erased here, but the readers that were not reached may keep their copies.
      </Notice>
    );
  return !params.dryRun && <Notice tone="good">The subject's data has been erased.</Notice>;
}

function Found({ job }: { job: ErasureJob }): ReactNode {
  const { found, places } = reportOf(job);
  return Object.entries(found).map(([kind, count]) => {
    const named = places.filter(({ place }) => place === kind).map(({ where }) => where);
    const more = count - named.length;
    return (
      <details key={kind}>
        <summary>{`${kind}: ${count.toLocaleString('en')}`}</summary>
        <pre className="code">{[...named, ...(more > 0 ? [`${more} not listed`] : [])].join('\n')}</pre>
      </details>
    );
  });
}

const recordColumns: readonly Column<ErasureRecord>[] = [
  { title: 'Requested', cell: ({ requestedAt }) => <Time of={requestedAt} /> },
  { title: 'By', cell: ({ by }) => by },
  { title: 'Finished', cell: ({ finishedAt }) => (finishedAt ? <Time of={finishedAt} /> : 'not yet') },
  {
    title: "Subject's digest",
    style: 'fill minor',
    cell: ({ digest }) => <span className="mono muted">{digest}</span>,
  },
];

function Records(): ReactNode {
  return (
    <Card title="Past erasures" flush>
      <Loaded query={usePage<{ erasures: ErasureRecord[] }>('/erasures')}>
        {({ erasures, cursor }) => (
          <Table
            rows={erasures.toSorted((a, b) => b.requestedAt.localeCompare(a.requestedAt))}
            columns={recordColumns}
            keyOf={({ id }) => id}
            hrefOf={({ id }) => href(['erasures', id])}
            cursor={cursor}
            empty={<Empty icon="erasure" title="Nobody has been erased" />}
          />
        )}
      </Loaded>
    </Card>
  );
}
