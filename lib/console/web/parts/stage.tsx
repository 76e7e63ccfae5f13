import type { ReactNode } from 'react';
import type { StageName } from '../../../engine/runtime.ts';
import { useGet } from '../api.ts';

interface Identity {
  /** Null for a local run. */
  readonly stage: StageName | null;
  readonly actor: string;
}

/** The page's own address says nothing of this, since `baton console` serves every stage on 127.0.0.1. */
function useIdentity(): Identity | undefined {
  return useGet<Identity>('/app/identity', { seconds: 30 }).data;
}

export function useStageName(): string {
  const identity = useIdentity();
  return identity ? (identity.stage?.name ?? 'Local run') : 'Unknown stage';
}

/** Names the system that the console acts on. A deployed one stands out. */
export function Stage(): ReactNode {
  const identity = useIdentity();
  const stage = identity?.stage;
  return (
    <span className={`stage ${stage === null ? 'plain' : 'warn'}`}>
      <strong>{useStageName()}</strong>{' '}
      {identity && <span>{stage ? `${stage.account} · ${stage.region}` : location.host}</span>}
    </span>
  );
}

/** Where a decision takes effect, and under whose name. */
export function ActingOn(): ReactNode {
  const actor = useIdentity()?.actor;
  return (
    <p className="acting-on">
      <Stage /> {actor && <small>as {actor}</small>}
    </p>
  );
}
