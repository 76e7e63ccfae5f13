import { type ReactNode, useState } from 'react';
import { limits } from '../../../../core/ports/limits.ts';
import type { RouteInfo } from '../../../../ops/flows/types.ts';
import { api } from '../../api.ts';
import { ActionFailure } from '../../parts/action.tsx';
import { Form, TextField } from '../../parts/inputs.tsx';
import { Card } from '../../parts/page.tsx';
import { useSessionState } from '../../parts/session-state.ts';
import { ReceiptCard, SendButton, useSendOnce } from './once.tsx';

const PATH_PART = /\{(\w+)\+?\}/g;

interface Typed {
  readonly text: string;
  /** The values in the route's path, by name. */
  readonly parts: Readonly<Record<string, string>>;
}

/** Sends a file's bytes as they are, or typed text, to one of the app's own routes. */
export function UploadForm({ route: { method, path, description } }: { route: RouteInfo }): ReactNode {
  const title = `${method} ${path}`;
  const [file, setFile] = useState<File>();
  const [{ text, parts } = { text: '', parts: {} }, keep] = useSessionState<Typed>(`send ${title}`);
  const body = file ? [file.name, file.size, file.lastModified] : text;
  const sending = useSendOnce(title, JSON.stringify([parts, body]), async (id) => {
    const content = file ?? new Blob([text], { type: 'text/plain' });
    if (content.size > limits.requestBytes) throw new Error('The file is past the limit of 5 MB');
    const filled = path.replace(PATH_PART, (_, name) => encodeURIComponent(parts[name] ?? ''));
    const headers = { 'content-type': content.type || 'application/octet-stream', 'idempotency-key': id };
    const bytes = new Uint8Array(await content.arrayBuffer());
    return { outcome: 'Stored', answer: await api.call(method, filled, { body: bytes, headers }) };
  });
  return (
    <>
      <Card title={title}>
        <Form onSubmit={sending.run}>
          {description && <p className="muted">{description}</p>}
          {[...path.matchAll(PATH_PART)].map(([, name = '']) => (
            <TextField
              key={name}
              label={name}
              required
              value={parts[name] ?? ''}
              onChange={(value) => keep({ text, parts: { ...parts, [name]: value } })}
            />
          ))}
          <label className="field">
            <span>
              File <small>sent as it is</small>
            </span>
            <input type="file" onChange={(event) => setFile(event.target.files?.[0])} />
          </label>
          {!file && (
            <label className="field">
              <span>Or type the body</span>
              <textarea
                className="code"
                rows={8}
                value={text}
                onChange={(event) => keep({ text: event.target.value, parts })}
              />
            </label>
          )}
          <ActionFailure of={sending.failure} />
          <SendButton sending={sending}>Send</SendButton>
        </Form>
      </Card>
      <ReceiptCard of={sending.receipt} />
    </>
  );
}
