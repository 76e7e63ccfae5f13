import type { ReactNode } from 'react';
import { Link, Redirect } from 'wouter';
import type { LogId } from '../../../../core/store/keys.ts';
import type { Envelope } from '../../../../model/messages.ts';
import type { LogPosition } from '../../../../ops/flows/types.ts';
import { path, useApp, useGet } from '../../api.ts';
import { counted, logName } from '../../format.ts';
import { here, href, setParams, useParam } from '../../location.ts';
import { eventColumns, MessageCard } from '../../parts/events.tsx';
import { Lookup } from '../../parts/inputs.tsx';
import { Card, Details, Page } from '../../parts/page.tsx';
import { Empty, Loaded, Notice } from '../../parts/states.tsx';
import { PageLinks, Table } from '../../parts/table.tsx';
import { StateCard } from './state.tsx';

const PAGE_SIZE = 50;
/** A page that opens at an event shows this many up to it. */
const CONTEXT = 10;

export function LogPage({ log }: { log: LogId }): ReactNode {
  const [event, near] = [useParam('event'), useParam('at')];
  const position = useGet<LogPosition>(path`/positions/${log.stream}/${log.key}`, {
    query: event ? { event, near } : undefined,
    seconds: 2,
  });
  const end = position.data?.end;
  function jump(text: string): void {
    const at = Math.min(Number.parseInt(text, 10) || 1, end ?? Infinity);
    setParams({ after: null, at, time: null, event: null });
  }
  return (
    <Page
      title={logName(log)}
      up={['Logs', href(['logs', log.stream])]}
      about={end !== undefined && counted(end, 'event')}
      actions={<Lookup label="Go to a sequence" onSubmit={jump} />}
    >
      <Loaded query={position}>
        {({ end, sequence }) => {
          if (!event) return <Events log={log} end={end} />;
          if (sequence) return <Redirect replace href={here({ event: null, after: null, at: sequence })} />;
          return (
            <Notice tone="warn">
              That event was not found in this log.{' '}
              <Link href={href(['logs', log.stream, log.key])}>Open the log at its start</Link>
            </Notice>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Events({ log, end }: { log: LogId; end: number }): ReactNode {
  const { stream, key } = log;
  const at = useParam('at');
  const after = useParam('after') ?? String(Math.max(Number(at ?? 0) - CONTEXT, 0));
  const query = useGet<{ events: Envelope[] }>(path`/logs/${stream}/${key}`, {
    query: { after, limit: PAGE_SIZE },
    seconds: 2,
  });
  const last = query.data?.events.at(-1);
  const chosen = at ? query.data?.events.find(({ sequence }) => sequence === Number(at)) : last;
  const isAggregate = useApp().data?.nodes.some(({ kind, name }) => kind === 'aggregate' && name === stream);
  const hasEarlier = Number(after) > 0;
  const hasLater = last !== undefined && last.sequence < end;
  const pageAfter = (sequence: number, chosenThere?: number): string =>
    here({ after: String(Math.max(sequence, 0)), at: chosenThere, time: null });
  return (
    <div className="split">
      <Card flush>
        <Loaded query={query}>
          {({ events }) => (
            <>
              <Table
                rows={events}
                columns={eventColumns}
                keyOf={({ id }) => id}
                hrefOf={({ sequence }) => pageAfter(Number(after), sequence)}
                selected={chosen?.id}
                empty={<Empty icon="log" title="No events here" />}
              />
              <PageLinks
                links={{
                  'First page': hasEarlier && pageAfter(0),
                  'Previous page': hasEarlier && pageAfter(Number(after) - PAGE_SIZE),
                  'Next page': hasLater && pageAfter(last.sequence),
                  'Last page': hasLater && pageAfter(Math.max(end - PAGE_SIZE, last.sequence)),
                }}
              />
            </>
          )}
        </Loaded>
      </Card>
      <Details of={chosen && at}>
        {isAggregate && end > 0 && <StateCard log={log} sequence={at ? Number(at) : last?.sequence} />}
        {chosen && <MessageCard event={chosen} />}
      </Details>
    </div>
  );
}
