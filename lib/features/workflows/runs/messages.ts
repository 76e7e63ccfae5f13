import type { EndedMessage, Wakeup } from '../../../core/ports/index.ts';
import type { MachineData } from '../machine/compile.ts';
import type { RunAddress } from './stored.ts';

/** A machine has entered a state, and waits for an answer to the token. */
export interface TaskMessage extends MachineData {
  readonly kind: 'task';
  readonly state: string;
  readonly token: string;
}

/** Says only "look at this run". */
export interface AdvanceMessage {
  readonly kind: 'advance';
  readonly run: string;
  /** Sets it apart from earlier ones, which a queue could take it for. */
  readonly nonce: string;
  /** A timer's time, which has come whatever the clock says. */
  readonly due?: number;
  /** Also see whether the execution is alive: as a routine, or because messages may have been lost. */
  readonly check?: 'routine' | 'reconcile';
}

/** What can change a run. */
export type RunMessage = TaskMessage | AdvanceMessage | EndedMessage;

export interface StartCall {
  readonly kind: 'start';
  readonly machine: string;
  readonly data: MachineData;
}

export interface AnswerCall {
  readonly kind: 'answer';
  readonly token: string;
  readonly error?: string;
  readonly lap: number;
}

/** A call to the state machine service, made once the write that asked for it is stored. */
export type MachineCall = StartCall | AnswerCall;

export function toMediator(
  { mediator, id }: RunAddress,
  message: RunMessage | MachineCall,
  at?: number,
): Wakeup {
  return { queue: mediator, group: id, message, at };
}

export function wakeRun(
  run: RunAddress,
  nonce: string,
  fields: Pick<AdvanceMessage, 'due' | 'check'> = {},
): Wakeup {
  return toMediator(run, { kind: 'advance', run: run.id, nonce, ...fields }, fields.due);
}

/** An execution's name starts with its run's id. */
export function runIdOf(message: RunMessage): string {
  return message.kind === 'execution-ended' ? (message.name.split('-', 1)[0] as string) : message.run;
}
