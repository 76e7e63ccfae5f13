import { type ReactNode, useEffect, useRef, useState } from 'react';
import { isBatonError } from '../../../model/errors.ts';
import { queryClient } from '../api.ts';
import { moveFocusOnRemoval } from './focus.ts';
import { useStageCheck } from './stage.tsx';
import { Problem } from './states.tsx';
import { toast } from './toasts.tsx';

export interface ActionSpec {
  /** If this resolves to a string, a toast shows that string as the message of success. */
  act(): Promise<unknown>;
  /** The sentence before the reason for a refusal, such as "Your edit was not applied." */
  readonly refused: string;
  /** The sentence for a call that got no clear answer. */
  readonly unanswered?: string;
  /**
   * This is set for a dialog. A person closes the dialog after reading the failure, so no toast repeats the failure.
   */
  readonly dismissible?: boolean;
}

export interface Action {
  /** Does nothing while an earlier run is under way. */
  run(): void;
  readonly isPending: boolean;
  readonly failure?: Failure;
}

export interface Failure {
  /** What the failure means for the operator. */
  readonly outcome: string;
  readonly error: Error;
}

const UNANSWERED = 'No clear answer came, so this may or may not have taken effect.';

/** After a lost answer or a server's error, the change may have been stored all the same. */
export function isUnanswered(error: unknown): boolean {
  return isBatonError(error) && error.status >= 500;
}

/**
 * Runs a change to the system, and then reads everything on the page again. If the new data removes the component that
 * shows a failure, the failure moves to a toast.
 */
export function useAction({ act, refused, unanswered = UNANSWERED, dismissible }: ActionSpec): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ isPending: false });
  const checkStage = useStageCheck();
  // This is a ref instead of state, because a second click can come before the next render, and a response can come
  // after the component is unmounted.
  const live = useRef<{ running?: boolean; removed?: boolean; failure?: Failure }>({}).current;
  useEffect(() => {
    const { pathname } = location;
    return () => {
      live.removed = true;
      if (live.failure && !dismissible && location.pathname === pathname) toast('bad', textOf(live.failure));
    };
  }, [live, dismissible]);

  async function run(): Promise<void> {
    if (live.running) return;
    Object.assign(live, { running: true, failure: undefined });
    setState({ isPending: true });
    try {
      await checkStage();
      const message = await act();
      if (typeof message === 'string') toast('good', message);
    } catch (error) {
      live.failure = { outcome: isUnanswered(error) ? unanswered : refused, error: error as Error };
      if (live.removed) toast('bad', textOf(live.failure));
    }
    live.running = false;
    setState({ isPending: false, failure: live.failure });
    void queryClient.invalidateQueries();
  }
  return { ...state, run };
}

function textOf({ outcome, error }: Failure, reason = error.message): string {
  return `${outcome} ${reason}`;
}

/** `reason` replaces the error's own message. */
export function ActionFailure({ of, reason }: { of: Failure | undefined; reason?: string }): ReactNode {
  return of && <Problem error={new Error(textOf(of, reason))} />;
}

export interface SubmitProps {
  readonly action: Action;
  readonly disabled?: boolean;
  readonly destructive?: boolean;
  readonly children: ReactNode;
}

/** A double click submits once. The button uses `aria-disabled`, because a `disabled` one loses the focus. */
export function Submit({ action, disabled, destructive, children }: SubmitProps): ReactNode {
  const blocked = disabled || action.isPending;
  return (
    <button
      type="submit"
      className={destructive ? 'danger' : 'primary'}
      aria-disabled={blocked}
      ref={moveFocusOnRemoval}
      onClick={(event) => (blocked || event.detail > 1) && event.preventDefault()}
    >
      {children}
    </button>
  );
}
