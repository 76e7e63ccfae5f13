import type { ReactNode } from 'react';
import { remoteStatusOf } from '../../../ops/flows/remote-status.ts';
import type { RemoteLag } from '../../../ops/flows/types.ts';
import { Time } from './values.tsx';

const TONES: Readonly<Record<string, string>> = { current: 'good', unreachable: 'bad', refused: 'bad' };

export function RemoteStatus({ of }: { of: RemoteLag }): ReactNode {
  const status = remoteStatusOf(of);
  return <span className={`badge status ${TONES[status] ?? 'warn'}`}>{status}</span>;
}

/** Shows the other app's last answer, and the error or refusal since then. */
export function RemoteLagText({ of }: { of: RemoteLag }): ReactNode {
  const { pending, oldestAt, answeredAt, error, refused } = of;
  return (
    <span>
      {error && <span className="bad">{error}. </span>}
      {refused.length > 0 && <span className="bad">It does not share {refused.join(', ')}. </span>}
      {answeredAt ? (
        <span className="muted">
          {pending === 0 ? 'Nothing was' : `${pending.toLocaleString('en')} were`} waiting at its last answer,{' '}
          <Time of={answeredAt} />.
        </span>
      ) : (
        <span className="muted">It has never answered.</span>
      )}
      {oldestAt && (
        <span className="warn">
          {' '}
          The oldest is from <Time of={oldestAt} />.
        </span>
      )}
    </span>
  );
}
