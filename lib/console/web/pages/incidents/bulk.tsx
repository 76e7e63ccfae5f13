import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { BulkJob } from '../../../../core/incidents/stored.ts';
import type { CausePreview } from '../../../../ops/incidents/preview.ts';
import { effectsOf, reportOf } from '../../../../ops/incidents/wording.ts';
import { api, path, useGet } from '../../api.ts';
import { counted, logName } from '../../format.ts';
import { href } from '../../location.ts';
import { ConfirmLoaded, type Question } from '../../parts/dialog.tsx';
import { JobProgress } from '../../parts/job.tsx';
import { Loaded, Notice, Problem } from '../../parts/states.tsx';

export interface DecideAllProps {
  readonly cause: string;
  readonly action: 'retry' | 'discard';
  onJob(id: string): void;
}

/** Retries or discards the incidents that the dialog shows. Incidents that open later are left alone. */
export function DecideAll({ cause, action, onJob }: DecideAllProps): ReactNode {
  const verb = action === 'retry' ? 'Retry' : 'Discard';
  const route = path`/incident-causes/${cause}`;
  async function load(): Promise<Question> {
    const preview = await api.call<CausePreview>('GET', route);
    const { ids, subscriber, more } = preview;
    const retrying = `${subscriber} gets each message again, unchanged. One that fails again opens a new incident.`;
    const effects = action === 'retry' ? [retrying] : effectsOf(preview);
    return {
      question: `${verb} ${more ? 'the oldest ' : ''}${counted(ids.length, 'incident')}?`,
      asksReason: true,
      children: (
        <>
          {effects.map((effect) => (
            <p key={effect}>{effect}</p>
          ))}
          <Examples of={preview} />
        </>
      ),
      act: async (reason) =>
        onJob((await api.call<BulkJob>('POST', `${route}/${action}`, { body: { ids, reason } })).id),
    };
  }
  return <ConfirmLoaded label={`${verb} all`} destructive={action === 'discard'} load={load} />;
}

function Examples({ of: { ids, examples } }: { of: CausePreview }): ReactNode {
  const differ = new Set(examples.map(({ error, data }) => error + data)).size > 1;
  return (
    <>
      <p className="muted">
        {differ && <strong className="warn">Their values differ. </strong>}
        {examples.length < ids.length && `The oldest ${examples.length} are shown. `}
        Incidents that open from now on are left alone.
      </p>
      <ul className="examples">
        {examples.map((example) => (
          <li key={example.id}>
            <span className="mono">{logName(example)}</span> {example.error}
            <div className="mono muted">{example.data}</div>
          </li>
        ))}
      </ul>
    </>
  );
}

/** Follows a job to its end. */
export function BulkOutcome({ id }: { id: string }): ReactNode {
  return (
    <Loaded query={useGet<BulkJob>(path`/jobs/${id}`, { seconds: 1 })}>
      {(job) => {
        if (job.status === 'failed')
          return <Problem error={new Error(`${reportOf(job)} Then the job failed: ${job.error}`)} />;
        if (job.status === 'succeeded') return <Report job={job} />;
        return (
          <div className="notice plain" role="status">
            <JobProgress job={job} title={job.params.action === 'retry' ? 'Retrying' : 'Discarding'} />
          </div>
        );
      }}
    </Loaded>
  );
}

/** A retry is never shown as a success, because its job ends before the messages are handled again. */
function Report({ job }: { job: BulkJob }): ReactNode {
  const retried = job.params.action === 'retry' && job.done > 0;
  const toneIfWhole = retried ? 'info' : 'good';
  return (
    <Notice tone={job.done === job.total ? toneIfWhole : 'warn'}>
      <span>{reportOf(job)}</span>{' '}
      {retried && (
        <>
          A message can fail again.{' '}
          <Link href={href(['incidents'], { status: 'resolved' })}>See how each one ended</Link>
        </>
      )}
    </Notice>
  );
}
