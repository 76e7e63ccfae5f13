import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Icon, type IconName } from './icon.tsx';

/** Shows a query's data once it has loaded. If a later read fails, the data stays, below the error. */
export function Loaded<T>({
  query,
  children,
}: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
}): ReactNode {
  const { data, error, refetch } = query;
  return (
    <>
      {error && (
        <Problem error={error}>
          <button type="button" onClick={() => refetch()}>
            Try again
          </button>
        </Problem>
      )}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}

export function Loading(): ReactNode {
  return (
    <div className="loading" role="progressbar" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Problem({ error, children }: { error: Error | null; children?: ReactNode }): ReactNode {
  if (!error) return null;
  return (
    <div className="notice bad" role="alert">
      <Icon name="incident" />
      <span>{error.message}</span>
      {children}
    </div>
  );
}

export function Notice({
  tone,
  children,
}: {
  tone: 'good' | 'warn' | 'info';
  children: ReactNode;
}): ReactNode {
  return (
    <div className={`notice ${tone}`} role="status">
      <Icon name={({ good: 'check', warn: 'incident', info: 'schedule' } as const)[tone]} />
      <span>{children}</span>
    </div>
  );
}

export function Empty({
  title,
  icon = 'search',
  children,
}: {
  title: string;
  icon?: IconName;
  children?: ReactNode;
}): ReactNode {
  return (
    <div className="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}
