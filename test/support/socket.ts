import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';

/** A plain client of the live socket, which is closed when the test ends. */
export async function openSocket(url: string, origin?: string) {
  const socket = new WebSocket(url, { origin });
  const frames = [];
  socket.on('message', (data) => frames.push(JSON.parse(`${data}`)));
  const closed = new Promise<number>((resolve) => socket.on('close', resolve));
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  const send = (frame: unknown) => socket.send(typeof frame === 'string' ? frame : JSON.stringify(frame));

  /** Waits for the first frame that fits, and takes it from those that have come. */
  async function next(fits = (_frame) => true) {
    while (!frames.some(fits)) {
      if (socket.readyState === WebSocket.CLOSED) throw new Error(`Closed after ${JSON.stringify(frames)}`);
      await Promise.race([once(socket, 'message'), closed]);
    }
    return frames.splice(frames.findIndex(fits), 1)[0];
  }

  return {
    send,
    next,
    closed,
    close: () => socket.close(),
    ask(frame: unknown) {
      send(frame);
      return next(({ type }) => type === 'ready' || type === 'error');
    },
    /** Everything that the server has sent since the last call. A pong shows that nothing else is on its way. */
    async heard() {
      frames.splice(0, Infinity, ...frames.filter(({ type }) => type !== 'pong'));
      send({ type: 'ping' });
      await next(({ type }) => type === 'pong');
      return frames.splice(0);
    },
    /** The ids of the watches that have heard of a change. Any other frame is left in the list as it is. */
    async changed() {
      const all = await this.heard();
      return [...new Set(all.map((frame) => (frame.type === 'changed' ? frame.id : frame)))].sort();
    },
  };
}
