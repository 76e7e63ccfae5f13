/** Keeps count of background work, so that a caller can wait until there is none. */
export interface Activity {
  track(work: Promise<unknown>): void;
  idle(): Promise<void>;
}

export function activity(): Activity {
  const running = new Set<Promise<unknown>>();
  return {
    track(work) {
      running.add(work);
      const forget = (): boolean => running.delete(work);
      work.then(forget, forget);
    },
    async idle() {
      do {
        await Promise.allSettled(running);
        // A write that was just asked for is made in the next turn, and may start more.
        await new Promise(setImmediate);
        await new Promise(setImmediate);
      } while (running.size > 0);
    },
  };
}

/** Makes a trigger for `work`, which never runs twice at once, and runs again if it was triggered meanwhile. */
export function coalesced(track: Activity['track'], work: () => Promise<void>): () => void {
  let state: 'idle' | 'running' | 'again' = 'idle';
  async function loop(): Promise<void> {
    do {
      state = 'running';
      await work();
    } while (state !== 'running');
    state = 'idle';
  }
  return () => {
    if (state === 'idle') track(loop());
    else state = 'again';
  };
}
