import { type ReactNode, useEffect, useState } from 'react';
import { messageOf } from '../../../core/ports/error-text.ts';
import { ActionFailure, Submit, useAction } from './action.tsx';
import { moveFocusOnRemoval } from './focus.ts';
import { Form, TextField } from './inputs.tsx';
import { Dialog } from './modal.tsx';
import { ActingOn } from './stage.tsx';
import { createStore } from './store.ts';
import { toast } from './toasts.tsx';

interface ButtonProps {
  readonly label: string;
  readonly destructive?: boolean;
}

export interface Question {
  readonly question: string;
  /** What will happen. */
  readonly children: ReactNode;
  readonly asksReason?: boolean;
  /** The initial text of the reason. */
  readonly reason?: string;
  /** If this resolves to a string, a toast shows that string as the message of success. */
  act(reason: string | undefined): Promise<unknown>;
}

/**
 * The open question, as it was when its button was pressed. It is kept outside the page, because a refresh of the
 * page's data could otherwise change what a person is about to confirm, or remove the dialog with its error.
 */
const asked = createStore<(ButtonProps & Question) | undefined>(undefined);

/** A button that asks before it acts. */
export function Confirm({ label, destructive, ...question }: ButtonProps & Question): ReactNode {
  return <ConfirmLoaded label={label} destructive={destructive} load={async () => question} />;
}

/** A button like `Confirm`, for a question that has to be read from the API first. */
export function ConfirmLoaded({ load, ...button }: ButtonProps & { load(): Promise<Question> }): ReactNode {
  const [loading, setLoading] = useState(false);
  async function ask(): Promise<void> {
    const { pathname } = location;
    setLoading(true);
    try {
      const question = await load();
      if (location.pathname === pathname) asked.update((open) => open ?? { ...button, ...question });
    } catch (error) {
      toast('bad', `Nothing was done. ${messageOf(error)}`);
    }
    setLoading(false);
  }
  return (
    <button
      type="button"
      className={button.destructive ? 'wary' : undefined}
      aria-disabled={loading}
      ref={moveFocusOnRemoval}
      onClick={({ detail }) => !loading && detail < 2 && ask()}
    >
      {button.label}
    </button>
  );
}

/** Shows the open question. Unmounting this component, as a change of page does, withdraws the question. */
export function OpenQuestion(): ReactNode {
  const question = asked.useValue();
  useEffect(() => () => asked.update(() => undefined), []);
  const close = (): void => asked.update((open) => (open === question ? undefined : open));
  return question && <QuestionDialog {...question} onClose={close} />;
}

function QuestionDialog(props: ButtonProps & Question & { onClose(): void }): ReactNode {
  const { label, question, children, destructive, asksReason, act, onClose } = props;
  const [reason, setReason] = useState(props.reason ?? '');
  const action = useAction({
    async act() {
      const message = await act(reason.trim() || undefined);
      onClose();
      return message;
    },
    refused: 'Nothing was done.',
    dismissible: true,
  });
  return (
    <Dialog title={question} onClose={onClose}>
      <Form onSubmit={action.run}>
        <ActingOn />
        <div className="stack">{children}</div>
        {asksReason && <ReasonField value={reason} onChange={setReason} />}
        <ActionFailure of={action.failure} />
        <div className="actions end">
          <button type="button" onClick={onClose}>
            {action.isPending || action.failure ? 'Back to the page' : 'Cancel'}
          </button>
          <Submit action={action} destructive={destructive}>
            {label}
          </Submit>
        </div>
      </Form>
    </Dialog>
  );
}

export function ReasonField({
  value,
  onChange,
}: {
  value: string;
  onChange(value: string): void;
}): ReactNode {
  return (
    <TextField label="Reason" hint="optional, kept with the decision" value={value} onChange={onChange} />
  );
}
