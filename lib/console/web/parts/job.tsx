import type { ReactNode } from 'react';
import type { Job } from '../../../core/jobs/stored.ts';
import { Status } from './values.tsx';

export function JobProgress({
  job: { status, done, total, error },
  title,
}: {
  job: Job;
  title?: string;
}): ReactNode {
  const count = done.toLocaleString('en') + (total ? ` of ${total.toLocaleString('en')}` : '');
  return (
    <span className="job">
      {title}
      <Status of={status} />
      {status === 'running' && <progress value={total ? done : undefined} max={total} />}
      <span className="muted clip" title={error}>
        {error ?? (done > 0 || total ? `${count} done` : '')}
      </span>
    </span>
  );
}
