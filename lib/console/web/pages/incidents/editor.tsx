import type { ReactNode } from 'react';
import type { Incident } from '../../../../ops/incidents/describe.ts';
import { api, path, queryClient, useApp } from '../../api.ts';
import { pretty } from '../../format.ts';
import { ActionFailure, Submit, useAction } from '../../parts/action.tsx';
import { Confirm, ReasonField } from '../../parts/dialog.tsx';
import { readDraft } from '../../parts/draft.ts';
import { Form } from '../../parts/inputs.tsx';
import { Diff, JsonEditor } from '../../parts/json-editor.tsx';
import { Card } from '../../parts/page.tsx';
import { Notice } from '../../parts/states.tsx';

/** What an operator has typed about an incident and not yet applied. */
export interface Typed {
  /** The edited data. */
  readonly text?: string;
  readonly reason?: string;
}

export interface EditorProps {
  readonly incident: Incident;
  readonly typed: Typed;
  keep(typed: Typed | undefined): void;
}

export function Editor({
  incident,
  typed,
  keep,
  children,
}: EditorProps & { children: ReactNode }): ReactNode {
  const { id, event, subscriber, ifDiscarded } = incident;
  const { text = pretty(event.data), reason = '' } = typed;
  const schema = useApp().data?.messages.find(({ type }) => type === event.type)?.schema ?? {};
  const { value, problems } = readDraft(text, schema);
  const edited = value !== undefined && pretty(value) !== pretty(event.data);
  const retry = useAction({
    async act() {
      const body = { data: edited ? value : undefined, reason: reason.trim() || undefined };
      await api.call('POST', path`/incidents/${id}/retry`, { body });
      // The draft is forgotten only after the page has been read again, or the old data would flash up.
      await queryClient.invalidateQueries();
      keep(undefined);
    },
    refused: edited ? 'Your edit was not applied.' : 'Your retry was not applied.',
  });
  async function discard(why: string | undefined): Promise<void> {
    await api.call('POST', path`/incidents/${id}/discard`, { body: { reason: why } });
    keep(undefined);
  }
  const actions = (
    <>
      {text !== pretty(event.data) && (
        <button type="button" onClick={() => keep({ reason })}>
          Undo edits
        </button>
      )}
      <Confirm
        label="Discard"
        question={`Discard this ${event.type}?`}
        destructive
        asksReason
        reason={reason}
        act={discard}
      >
        {ifDiscarded}
      </Confirm>
    </>
  );
  return (
    <div className="split even">
      <Card title="Data" actions={actions}>
        <Form onSubmit={retry.run}>
          <p className="muted">An edit applies to {subscriber} alone. What is stored never changes.</p>
          <JsonEditor
            label="Data"
            text={text}
            problems={problems}
            onChange={(next) => keep({ ...typed, text: next })}
          />
          <ReasonField value={reason} onChange={(next) => keep({ ...typed, reason: next })} />
          <ActionFailure of={retry.failure} />
          <div className="actions">
            <Submit action={retry} disabled={value === undefined}>
              {edited ? 'Retry with this edit' : 'Retry'}
            </Submit>
          </div>
        </Form>
      </Card>
      <div className="stack">
        {edited && (
          <Card title="Your edit">
            <Diff from={event.data} to={value} />
          </Card>
        )}
        {children}
      </div>
    </div>
  );
}

/** Shows an edit that was never applied, because another decision resolved the incident first. */
export function UnappliedEdit({ incident, typed: { text }, keep }: EditorProps): ReactNode {
  if (text === undefined) return null;
  const { event, corrections } = incident;
  // The operator's own edit may have been applied although its answer was lost.
  const known = [
    event.data,
    ...corrections.flatMap(({ replacement }) => (replacement ? [replacement.data] : [])),
  ];
  if (known.map(pretty).includes(pretty(readDraft(text, {}).value))) return null;
  const forget = (
    <button type="button" onClick={() => keep(undefined)}>
      Forget it
    </button>
  );
  return (
    <Card title="Your edit" actions={forget}>
      <Notice tone="warn">Your edit was not applied, because another decision came first.</Notice>
      <pre className="code">{text}</pre>
    </Card>
  );
}
