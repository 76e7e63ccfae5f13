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

/**
 * Asks the API which stage it is. The page's address does not tell, because `baton console` serves all on 127.0.0.1.
 */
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
 * Returns a check that throws if the stage has changed since the component was first rendered. That happens when `baton
 * console` is started again for another stage while its tab stays open.
 */
export function useStageCheck(): () => Promise<void> {
  const { data, refetch } = useIdentity();
  const [expected] = useState(data);
  return async () => {
    const current = fullNameOf((await refetch()).data);
    if (expected && current !== fullNameOf(expected))
      throw new Error(`This address now serves ${current}, and no longer ${fullNameOf(expected)}.`);
  };
}

/** Shows the stage that the console acts on. A deployed stage is highlighted. */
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
