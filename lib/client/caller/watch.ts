import type { BatonError } from '../../model/errors.ts';
import { pause } from '../transport.ts';
import { backOffSeconds } from './back-off.ts';
import type { Listen, Subject } from './notices.ts';
import { isFinal } from './session.ts';

/** The options of `watch`. */
export interface WatchOptions {
  /**
   * Is called with `live` when the result is current and changes are announced, and with `reconnecting` and the cause
   * while the watch recovers from a failure. Default: none.
   */
  readonly onStatus?: (status: 'live' | 'reconnecting', cause?: unknown) => void;
  /**
   * Is called with the error that has ended the watch, such as `signed-out` or a view that the caller may not read.
   * Default: any error but `signed-out` is written to the console.
   */
  readonly onError?: (error: BatonError) => void;
  /** Ends the watch when it is aborted. Default: none. */
  readonly signal?: AbortSignal;
}

export interface Watch {
  /** The caller has written something, which the next result must include. */
  wrote(): void;
  fail(error: BatonError): void;
  stop(): void;
}

export interface WatchPlan<T> extends WatchOptions {
  readonly subject: Subject;
  read(signal: AbortSignal): Promise<T>;
  show(result: T): void;
}

/** On AWS an index gets a row a moment after the row is written, so a list is read once more after its last change. */
const INDEX_LAG_MS = 2000;

/** A page that writes without a pause must still show something. */
const MAX_DISCARDED = 3;

function logUnexpected(error: BatonError): void {
  if (error.code !== 'signed-out') console.error(error);
}

/** The page's own error is reported as uncaught, as that of an event listener is, and the watch goes on. */
function tell(callback: () => void): void {
  try {
    callback();
  } catch (error) {
    queueMicrotask(() => {
      throw error;
    });
  }
}

/** Reads again whenever something may have changed. Only one read runs at a time, so results come in order. */
export function startWatch<T>(plan: WatchPlan<T>, listen: Listen, active: Set<Watch>): Watch {
  const { subject, onStatus, onError = logUnexpected } = plan;
  const stopping = new AbortController();
  const { signal } = stopping;
  let isStale = false;
  let isReading = false;
  let isAnnounced = false;
  let writes = 0;
  let shown: string | undefined;
  let status: string | undefined;
  let lastLook: ReturnType<typeof setTimeout> | undefined;

  function report(next: 'live' | 'reconnecting', cause?: unknown): void {
    if (status === next || signal.aborted) return;
    status = next;
    tell(() => onStatus?.(next, cause));
  }

  function show(result: T): void {
    const text = JSON.stringify([result]);
    if (text === shown || signal.aborted) return;
    shown = text;
    tell(() => plan.show(result));
  }

  async function refresh(): Promise<void> {
    isStale = true;
    if (isReading) return;
    isReading = true;
    for (let failures = 0, discarded = 0; isStale && !signal.aborted; ) {
      isStale = false;
      const before = { writes, isAnnounced };
      try {
        const result = await plan.read(signal);
        failures = 0;
        if (writes !== before.writes && discarded++ < MAX_DISCARDED) continue;
        discarded = 0;
        show(result);
        if (before.isAnnounced && isAnnounced) report('live');
      } catch (error) {
        if (signal.aborted) return;
        if (isFinal(error)) return watch.fail(error);
        isStale = true;
        report('reconnecting', error);
        if (!signal.aborted) await pause(backOffSeconds(++failures), signal);
      }
    }
    isReading = false;
  }

  function changed(): void {
    void refresh();
    clearTimeout(lastLook);
    if (subject.key === undefined) lastLook = setTimeout(refresh, INDEX_LAG_MS);
  }

  const watch: Watch = {
    wrote() {
      writes++;
      void refresh();
    },
    fail(error) {
      if (signal.aborted) return;
      watch.stop();
      tell(() => onError(error));
    },
    stop() {
      stopping.abort();
      clearTimeout(lastLook);
      plan.signal?.removeEventListener('abort', watch.stop);
      active.delete(watch);
      stopListening();
    },
  };

  const stopListening = listen(subject, {
    ready() {
      isAnnounced = true;
      changed();
    },
    changed,
    interrupted(cause) {
      isAnnounced = false;
      report('reconnecting', cause);
    },
    fail: watch.fail,
  });
  active.add(watch);
  plan.signal?.addEventListener('abort', watch.stop);
  if (plan.signal?.aborted) watch.stop();
  // The first result does not wait for the socket.
  void refresh();
  return watch;
}
