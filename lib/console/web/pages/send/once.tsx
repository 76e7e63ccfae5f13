import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { isBatonError } from '../../../../model/errors.ts';
import { href } from '../../location.ts';
import { type Action, isUnanswered, Submit, useAction } from '../../parts/action.tsx';
import { FlowButton } from '../../parts/events.tsx';
import { moveFocusOnRemoval } from '../../parts/focus.ts';
import { Card } from '../../parts/page.tsx';
import { useSessionState } from '../../parts/session-state.ts';
import { Notice } from '../../parts/states.tsx';
import { Json } from '../../parts/values.tsx';

export interface Receipt {
  readonly outcome: 'Carried out' | 'Stored' | 'Stored by your earlier send';
  readonly answer: unknown;
  /** The id of a message in the flow that the send started. */
  readonly flow?: string;
}

/** The last send of a form. */
interface Attempt {
  /** The send's idempotency key. While this send is unanswered, the next one uses the same key. */
  readonly id: string;
  /** `overtaken` means that an earlier send with this id turned out to be stored, with other content. */
  readonly state: 'unanswered' | 'sent' | 'overtaken';
  readonly content: string;
}

export interface Sending extends Action {
  readonly state?: Attempt['state'];
  /** Whether the form still holds what was last sent. */
  readonly isSent: boolean;
  readonly receipt?: Receipt;
  /** Lets the same content be sent once more. */
  forget(): void;
}

/**
 * Sends a form's content once, however often it is asked to. The id is kept until an answer comes, so a send
 * after a lost answer is either the first to arrive or is recognised as a repeat.
 */
export function useSendOnce(name: string, content: string, send: (id: string) => Promise<Receipt>): Sending {
  const [attempt, setAttempt] = useSessionState<Attempt>(`sent ${name}`);
  const [receipt, setReceipt] = useState<Receipt>();
  async function act(): Promise<string | undefined> {
    const unsettled = attempt?.state === 'unanswered' ? attempt : undefined;
    const id = unsettled?.id ?? crypto.randomUUID();
    setReceipt(undefined);
    setAttempt({ id, content, state: 'unanswered' });
    try {
      const answered = await send(id);
      setAttempt({ id, content, state: 'sent' });
      setReceipt(answered);
      return `${answered.outcome}: ${name}.`;
    } catch (error) {
      if (isBatonError(error, 'id-conflict')) {
        setAttempt({ id, content, state: 'overtaken' });
        return undefined;
      }
      const status = isBatonError(error) ? error.status : 400;
      // A 409 is the command's own answer, so the next send needs a new key. Other refusals stored nothing,
      // so an earlier send that got no answer stays in doubt.
      if (!isUnanswered(error) && status !== 429) setAttempt(status === 409 ? undefined : unsettled);
      throw error;
    }
  }
  const action = useAction({
    act,
    refused: `${name} was refused.`,
    unanswered: `${name} got no clear answer.`,
  });
  return {
    ...action,
    state: attempt?.state,
    isSent: attempt?.state === 'sent' && attempt.content === content,
    receipt,
    forget() {
      setAttempt(undefined);
      setReceipt(undefined);
    },
  };
}

export interface SendButtonProps {
  readonly sending: Sending;
  readonly disabled?: boolean;
  readonly children: ReactNode;
}

export function SendButton({ sending, disabled, children }: SendButtonProps): ReactNode {
  const { state, isPending, isSent, forget } = sending;
  return (
    <>
      {state === 'unanswered' && !isPending && (
        <Notice tone="warn">
          An earlier send may have gone through. Sending again is safe: only one of them will count.
        </Notice>
      )}
      {state === 'overtaken' && (
        <Notice tone="warn">
          Your earlier send did arrive, as it was before your edit. The edit was not sent, and sending it now
          makes a second one. <Link href={href(['flows'])}>See the latest flows</Link>
        </Notice>
      )}
      <div className="actions">
        <Submit action={sending} disabled={disabled || isSent}>
          {children}
        </Submit>
        {isSent && (
          <>
            <span className="muted">This has been sent.</span>
            <button type="button" ref={moveFocusOnRemoval} onClick={forget}>
              Prepare another like it
            </button>
          </>
        )}
      </div>
    </>
  );
}

export function ReceiptCard({ of }: { of: Receipt | undefined }): ReactNode {
  if (!of) return null;
  return (
    <div ref={reveal}>
      <Card title={of.outcome} actions={of.flow && <FlowButton id={of.flow} />}>
        <Json of={of.answer} />
      </Card>
    </div>
  );
}

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: 'nearest' });
}
