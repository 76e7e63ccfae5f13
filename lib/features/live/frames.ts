import * as z from 'zod/mini';
import { type Ports, required, type Sockets } from '../../core/ports/index.ts';
import { BatonError } from '../../model/errors.ts';
import type { WatchId } from './stored.ts';

/** The largest token fits, with room to spare. */
const MAX_FRAME_BYTES = 10_000;

const id = z.union([z.string().check(z.maxLength(64)), z.int()]);

const clientFrame = z.discriminatedUnion('type', [
  z.object({ type: z.literal('auth'), token: z.optional(z.unknown()) }),
  z.object({ type: z.literal('watch'), id, view: z.string(), key: z.optional(z.unknown()) }),
  z.object({ type: z.literal('unwatch'), id }),
  z.object({ type: z.literal('ping') }),
]);

export type ClientFrame = z.infer<typeof clientFrame>;

export type ServerFrame =
  | { readonly type: 'ready'; readonly id?: WatchId }
  | { readonly type: 'changed'; readonly id: WatchId }
  | { readonly type: 'pong' }
  | { readonly type: 'error'; readonly id?: WatchId; readonly code: string; readonly detail: string };

export function parseFrame(text: string): ClientFrame {
  const bytes = Buffer.byteLength(text);
  if (bytes > MAX_FRAME_BYTES) {
    const message = `A frame of ${bytes} bytes is past the limit of ${MAX_FRAME_BYTES} bytes`;
    throw new BatonError('frame-too-large', message);
  }
  try {
    return clientFrame.parse(JSON.parse(text));
  } catch {
    throw new BatonError(
      'invalid-frame',
      'A frame must be JSON whose `type` is auth, watch, unwatch or ping. A watch needs a `view`, and an `id` that is a whole number or up to 64 characters.',
    );
  }
}

export function socketsOf({ sockets }: Ports): Sockets {
  return required(sockets, "the target's sockets");
}

/** Returns false if the connection has ended. */
export function sendFrame(ports: Ports, connection: string, frame: ServerFrame): Promise<boolean> {
  return socketsOf(ports).send(connection, JSON.stringify(frame));
}
