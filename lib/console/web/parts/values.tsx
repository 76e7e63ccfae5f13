import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { Envelope } from '../../../model/messages.ts';
import { useApp } from '../api.ts';
import { logName, pretty, relativeTime } from '../format.ts';
import { href } from '../location.ts';
import { Icon } from './icon.tsx';
import { useNow } from './now.ts';

const TONES = {
  good: ['done', 'finished', 'succeeded', 'resolved', 'live', 'active'],
  info: ['running', 'pending', 'repairing', 'building'],
  warn: [
    'waiting',
    'scheduled',
    'offered',
    'retrying',
    'held',
    'paused',
    'compensating',
    'compensated',
    'ignored',
    'queued',
    'refused',
    'timed-out',
  ],
  bad: ['stuck', 'partly-compensated', 'failed', 'failed again', 'open'],
};

export function toneOf(status: string): string {
  return Object.entries(TONES).find(([, statuses]) => statuses.includes(status))?.[0] ?? 'plain';
}

export function Status({ of }: { of: string }): ReactNode {
  return <span className={`badge status ${toneOf(of)}`}>{of}</span>;
}

/** Marks a message whose data is no longer what was sent. */
export function Erased({ message }: { message: Pick<Envelope, 'erased'> }): ReactNode {
  return (
    message.erased && (
      <span className="badge plain" title="A person's data has been erased from this message">
        erased
      </span>
    )
  );
}

export function Time({ of }: { of: string | number }): ReactNode {
  const now = useNow(5);
  const time = new Date(of);
  return (
    <time dateTime={time.toISOString()} title={time.toISOString()}>
      {relativeTime(time.getTime(), now)}
    </time>
  );
}

/** Links to a log, or to an event in it. The event is found by its id, because a topic's copy has another sequence. */
export function LogLink({ log }: { log: Pick<Envelope, 'stream' | 'key'> & Partial<Envelope> }): ReactNode {
  const { stream, key, sequence, id } = log;
  // A command for a processor has no log, and an undeclared event is only in its topics.
  if (!useApp().data?.streams.includes(stream)) return <span className="mono">{logName(log)}</span>;
  return (
    <Link className="mono" href={href(['logs', stream, key], sequence ? { event: id, at: sequence } : {})}>
      {logName(log)}
    </Link>
  );
}

export function RunLink({ of: { workflow, key } }: { of: { workflow: string; key: string } }): ReactNode {
  return <Link href={href(['workflows', workflow, key])}>{`${workflow}/${key}`}</Link>;
}

export function Id({ of }: { of: string }): ReactNode {
  const [copied, setCopied] = useState<string>();
  const copy = (): Promise<void> => navigator.clipboard.writeText(of).then(() => setCopied(of));
  return (
    <span className="id">
      <span className="mono clip" title={of}>
        {of}
      </span>
      <button type="button" className="quiet small" aria-label="Copy" onClick={copy}>
        <Icon name={copied === of ? 'check' : 'copy'} />
      </button>
    </span>
  );
}

const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?|\b(?:true|false|null)\b|-?\d[\d.e+-]*)/;
/** Longer text is shown without colours, because each coloured token needs an element. */
const COLOURED_LENGTH = 30_000;

export function Json({ of }: { of: unknown }): ReactNode {
  const text = pretty(of);
  const pieces = text.length > COLOURED_LENGTH ? [text] : text.split(JSON_TOKEN);
  const classOf = (token: string): string =>
    token.endsWith(':') ? 'json-name' : token.startsWith('"') ? 'json-text' : 'json-literal';
  return (
    <pre className="code">
      {pieces.map((piece, index) =>
        index % 2 === 0 ? (
          piece
        ) : (
          // biome-ignore lint/suspicious/noArrayIndexKey: tokens have no identity but their place
          <span key={index} className={classOf(piece)}>
            {piece}
          </span>
        ),
      )}
    </pre>
  );
}
