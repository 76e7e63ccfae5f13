import type { UseQueryResult } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { StageName } from '../../../core/runtime/runtime.ts';
import { useGet } from '../api.ts';

interface Identity {
  /** The name of a local run's package. */
  readonly app: string | null;
  /** Null for a local run. */
  readonly stage: StageName | null;
  readonly actor: string;
}

/** The page's own address says nothing of this, since `baton console` serves every stage on 127.0.0.1. */
export function useIdentity(): UseQueryResult<Identity> {
  return useGet<Identity>('/app/identity', { seconds: 5 });
}

function nameOf(identity: Identity | undefined): string {
  return identity ? (identity.stage?.name ?? identity.app ?? 'Unnamed app') : 'Unknown stage';
}

export function useStageName(): string {
  return nameOf(useIdentity().data);
}

/** The name with the account and Region, which tells any two stages apart. */
export function fullNameOf(identity: Identity | undefined): string {
  const stage = identity?.stage;
  return stage ? `${stage.name} (${stage.account}, ${stage.region})` : nameOf(identity);
}

/**
 * A check that throws if another stage answers than when the component was first drawn. That happens when
 * `baton console` is started again for another stage while its tab stays open.
 */
export function useStageCheck(): () => Promise<void> {
  const { data, refetch } = useIdentity();
  const [meant] = useState(data);
  return async () => {
    const current = fullNameOf((await refetch()).data);
    if (meant && current !== fullNameOf(meant))
      throw new Error(`This address now serves ${current}, and no longer ${fullNameOf(meant)}.`);
  };
}

/** Names the system that the console acts on. A deployed one stands out. */
export function Stage(): ReactNode {
  const identity = useIdentity().data;
  const stage = identity?.stage;
  return (
    <span className={`stage ${stage === null ? 'plain' : 'warn'}`}>
      <strong>{nameOf(identity)}</strong>{' '}
      {identity && <span>{stage ? `${stage.account} · ${stage.region}` : 'Local run'}</span>}
    </span>
  );
}

/** Where a decision takes effect, and under whose name. */
export function ActingOn(): ReactNode {
  const actor = useIdentity().data?.actor;
  return (
    <p className="acting-on">
      <Stage /> {actor && <small>as {actor}</small>}
    </p>
  );
}
