import type { ReactNode } from 'react';
import type { MessageInfo } from '../../../../ops/flows/types.ts';
import { api, path } from '../../api.ts';
import { blankText, readDraft } from '../../parts/draft.ts';
import { Form, TextField } from '../../parts/inputs.tsx';
import { Card } from '../../parts/page.tsx';
import { SchemaForm } from '../../parts/schema-form.tsx';
import { useSessionState } from '../../parts/session-state.ts';
import { type Receipt, ReceiptCard, SendButton, useSendOnce } from './once.tsx';

const WAIT_SECONDS = 10;

interface Typed {
  /** The data, as JSON. */
  readonly text: string;
  readonly key: string;
  readonly due: string;
}

export function MessageForm({ message }: { message: MessageInfo }): ReactNode {
  const { kind, type, description, schema, needsKey, stream } = message;
  const [typed = { text: blankText(schema), key: '', due: '' }, keep] = useSessionState<Typed>(
    `send ${type}`,
  );
  const data = readDraft(typed.text, {}).value;
  const send = kind === 'command' ? sendCommand : sendEvent;
  const sending = useSendOnce(type, JSON.stringify([data, typed.key, typed.due]), (id) =>
    send(type, id, data, typed),
  );
  return (
    <>
      <Card title={type}>
        <Form onSubmit={sending.run}>
          {description && <p className="muted">{description}</p>}
          <SchemaForm
            schema={schema}
            text={typed.text}
            failure={sending.failure}
            onChange={(text) => keep({ ...typed, text })}
          >
            {needsKey && (
              <TextField
                label="Key"
                hint={`of the ${stream} log`}
                required
                value={typed.key}
                onChange={(key) => keep({ ...typed, key })}
              />
            )}
            {kind === 'event' && (
              <TextField
                label="Deliver at"
                hint="your time, optional"
                type="datetime-local"
                value={typed.due}
                onChange={(due) => keep({ ...typed, due })}
              />
            )}
          </SchemaForm>
          <SendButton sending={sending} disabled={data === undefined}>
            Send {kind}
          </SendButton>
        </Form>
      </Card>
      <ReceiptCard of={sending.receipt} />
    </>
  );
}

async function sendCommand(type: string, id: string, data: unknown, { key }: Typed): Promise<Receipt> {
  const answer = await api.call<{ correlationId: string }>('POST', path`/commands/${type}`, {
    body: data,
    query: { key: key || undefined, wait: WAIT_SECONDS },
    headers: { 'idempotency-key': id },
  });
  return { outcome: 'result' in answer ? 'Carried out' : 'Stored', answer, flow: answer.correlationId };
}

async function sendEvent(type: string, id: string, data: unknown, { key, due }: Typed): Promise<Receipt> {
  const body = { type, data, id, key: key || undefined, deliverAt: due ? new Date(due) : undefined };
  const { events } = await api.call<{ events: { duplicate: boolean }[] }>('POST', '/events', { body });
  return {
    outcome: events[0]?.duplicate ? 'Stored by your earlier send' : 'Stored',
    answer: events[0],
    flow: id,
  };
}
