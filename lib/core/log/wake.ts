import type { LogId } from '../store/keys.ts';

/** One subscriber's way through one log. */
export interface CursorId extends LogId {
  readonly subscriber: string;
  /** A side cursor with progress of its own: a view's generation, a replay, or a failed event that holds no other. */
  readonly branch?: string;
}

/** Says only "look at this log". Repeated, late and reordered ones do no harm. */
export interface Wake extends LogId {
  readonly kind: 'wake';
  /** Left out, it is the queue's own subscriber. */
  readonly subscriber?: string;
  readonly branch?: string;
  /** The number, and the first and last sequence, of the commit that caused it. They save reads. */
  readonly commit?: number;
  readonly sequence?: number;
  readonly last?: number;
  /** For sends: how many the log held before that commit. */
  readonly sent?: number;
  /** The revision of the progress that asked for it. A timer with the current revision is due. */
  readonly revision?: number;
  /** Treat it as redelivered. */
  readonly careful?: boolean;
  /** Only sets it apart from earlier ones, which a queue could take it for. */
  readonly nonce?: string;
}
