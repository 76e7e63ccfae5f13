import type { Transport } from '../transport.ts';

/** Makes a client's reads include its own writes. */
export interface OwnWrites {
  /** The transport for commands, which notes the `includes` of their responses. */
  readonly commands: Transport;
  /** Reads the view or query at `route` with every recent write included. */
  including<T>(route: string, read: (includes?: string) => Promise<T>): Promise<T>;
  forget(): void;
}

interface Write {
  readonly time: number;
  /** The views and queries that have been seen to include it. */
  readonly seenIn: Set<string>;
}

/**
 * A write is forgotten after this long, so that a view which is stuck on it does not block the caller's reads for ever.
 */
const REMEMBER_MS = 60_000;
const MAX_REMEMBERED = 20;

export function ownWrites(api: Transport, onWrite: () => void): OwnWrites {
  /** The writes by their `includes`, the newest last. */
  const writes = new Map<string, Write>();

  function note(includes: string): void {
    writes.delete(includes);
    writes.set(includes, { time: Date.now(), seenIn: new Set() });
    for (const oldest of [...writes.keys()].slice(0, -MAX_REMEMBERED)) writes.delete(oldest);
    onWrite();
  }

  return {
    commands: {
      call: api.call,
      async exchange<T>(...request: Parameters<Transport['exchange']>) {
        const response = await api.exchange<T & { includes: string }>(...request);
        // A command without a reply is not waited for. It may take days, and would hold up every read.
        if (response.status === 200) note(response.body.includes);
        return response;
      },
    },
    async including(route, read) {
      const recent = [...writes].filter(([, { time }]) => Date.now() - time < REMEMBER_MS);
      const newest = recent.pop();
      // A read names one write, so each earlier one is waited for with a read of its own, once.
      for (const [includes, { seenIn }] of recent) {
        if (!seenIn.has(route)) await read(includes);
        seenIn.add(route);
      }
      const result = await read(newest?.[0]);
      newest?.[1].seenIn.add(route);
      return result;
    },
    forget: () => writes.clear(),
  };
}
