import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Aftermath } from '../../../../core/incidents/aftermath.ts';
import type { Envelope } from '../../../../model/messages.ts';
import type { Incident } from '../../../../ops/incidents/describe.ts';
import { path, useGet } from '../../api.ts';
import { counted, oneLine } from '../../format.ts';
import { href } from '../../location.ts';
import { eventColumns, FlowButton } from '../../parts/events.tsx';
import { Diff } from '../../parts/json-editor.tsx';
import { Card, Facts, Page } from '../../parts/page.tsx';
import { useSessionState } from '../../parts/session-state.ts';
import { Empty, Loaded, Notice } from '../../parts/states.tsx';
import { Table } from '../../parts/table.tsx';
import { Json, LogLink, RunLink, Status, Time } from '../../parts/values.tsx';
import { Editor, type Typed, UnappliedEdit } from './editor.tsx';

export function IncidentPage({ id }: { id: string }): ReactNode {
  const query = useGet<Incident>(path`/incidents/${id}`);
  const { data } = query;
  const [typed = {}, keep] = useSessionState<Typed>(`incident ${id}`);
  return (
    <Page
      title={data ? `${data.event.type} in ${data.subscriber}` : 'Incident'}
      up={['Incidents', href(['incidents'])]}
      badge={data && <Status of={statusOf(data)} />}
      actions={data && <FlowButton id={data.event.id} />}
    >
      <Loaded query={query}>
        {(incident) => (
          <>
            {incident.resolution && <UnappliedEdit incident={incident} typed={typed} keep={keep} />}
            <Outcome incident={incident} />
            <Summary incident={incident} />
            {incident.event.erased && (
              <Notice tone="info">A person's data has been erased from this message.</Notice>
            )}
            {incident.status === 'open' ? (
              <Editor incident={incident} typed={typed} keep={keep}>
                <Held incident={incident} />
                <Corrections incident={incident} />
              </Editor>
            ) : (
              <div className="split even">
                <Card title="Data that failed">
                  <Json of={incident.event.data} />
                </Card>
                <Corrections incident={incident} />
              </div>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** A retry closes an incident whether or not its message then gets through. */
export function statusOf({ status, aftermath }: Incident): string {
  if (aftermath?.state === 'failed') return 'failed again';
  return aftermath && aftermath.state !== 'passed' ? 'retrying' : status;
}

const DECISIONS = { retry: 'Retried', edit: 'Edited and retried', discard: 'Discarded' };

function Outcome({ incident }: { incident: Incident }): ReactNode {
  const { resolution, aftermath, stream, key, event } = incident;
  if (!resolution) return null;
  const { action, by, time, reason } = resolution;
  // The notice is never green, because the decision may be another person's.
  const tone = aftermath?.state === 'failed' || aftermath?.state === 'retrying' ? 'warn' : 'info';
  return (
    <Notice tone={tone}>
      {DECISIONS[action]} by {by} <Time of={time} />
      {reason && `: ${reason}`}. {aftermath && <Afterwards aftermath={aftermath} />}{' '}
      {stream && aftermath?.state !== 'failed' && (
        <Link href={href(['logs', stream, key], { after: Math.max(event.sequence - 1, 0) })}>
          See what followed
        </Link>
      )}
    </Notice>
  );
}

function Afterwards({ aftermath }: { aftermath: Aftermath }): ReactNode {
  switch (aftermath.state) {
    case 'pending':
      return 'It has not been handled yet.';
    case 'passed':
      return 'It then got through.';
    case 'retrying':
      return `It failed again, and is still being tried: ${aftermath.error.message}`;
    case 'failed':
      return (
        <>
          It failed again. <Link href={href(['incidents', aftermath.incident])}>See the new incident</Link>
        </>
      );
  }
}

function Summary({ incident }: { incident: Incident }): ReactNode {
  const { error, event, attempts, held, openedAt, cause, status, run } = incident;
  return (
    <>
      <div className="card padded stack failure">
        <p>
          <span className="badge bad">{error.name}</span> <strong>{error.message}</strong>
        </p>
        {error.stack && (
          <details>
            <summary>Stack</summary>
            <pre className="code">{error.stack}</pre>
          </details>
        )}
      </div>
      <Facts
        inRow
        of={{
          [event.stream ? 'Log' : 'Key']: <LogLink log={event} />,
          Run: run && <RunLink of={run} />,
          Step: run?.step,
          Caller: event.caller && <span className="mono">{oneLine(event.caller)}</span>,
          Attempts: attempts,
          'Held behind it': status === 'open' && counted(held, 'message'),
          Opened: <Time of={openedAt} />,
          Cause: <Link href={href(['incidents'], { cause })}>Open incidents like it</Link>,
        }}
      />
    </>
  );
}

function Held({ incident: { id, held } }: { incident: Incident }): ReactNode {
  const query = useGet<{ events: Envelope[]; more: boolean }>(path`/incidents/${id}/held`, {
    query: { limit: 20 },
  });
  return (
    <Card flush title="Held behind it">
      <Loaded query={query}>
        {({ events, more }) => (
          <>
            <Table
              rows={events}
              columns={eventColumns}
              keyOf={(event) => event.id}
              hrefOf={(event) => href(['flows', event.id])}
              empty={<Empty icon="log" title="Nothing waits behind it" />}
            />
            {more && (
              <footer className="muted">
                The first {events.length} of {held.toLocaleString('en')}
              </footer>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Corrections({ incident: { corrections, original, event } }: { incident: Incident }): ReactNode {
  if (corrections.length === 0) return null;
  return (
    <Card title="Corrections">
      {corrections.map(({ number, by, rule, reason, time, replacement }) => (
        <div key={number} className="stack">
          <p>
            {replacement ? 'Changed' : 'Discarded'} by {by} {rule && `(${rule})`} <Time of={time} />
            {reason && `: ${reason}`}
          </p>
          {replacement && <Diff from={original ?? event.data} to={replacement.data} />}
        </div>
      ))}
    </Card>
  );
}
