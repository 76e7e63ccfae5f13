import type { Reply } from '../../core/delivery/index.ts';
import { brand } from '../../model/errors.ts';
import type { Accepted, CommandOutcome } from '../../model/route.ts';

/** A body of this size fits Lambda's response of 6 MB in base64. */
const RESPONSE_BYTES = 4 * 1024 * 1024;

/** A fault in a route's code. It goes to the log, and the caller gets 500, so this is not a `BatonError`. */
export function routeMistake(source: string, what: string): Error {
  return brand(new Error(`${source} ${what}`), 'loggable');
}

/** Checks the shape of what `handle` returned, since a misspelt `send` would be answered as a success and lost. */
export function acceptedOf(source: string, result: unknown): Accepted {
  if (result instanceof Response) return { reply: result };
  const fields: Accepted = typeof result === 'object' && result !== null ? result : {};
  const { send, command, reply } = fields;
  const isKnown = Object.keys(fields).every((name) => ['send', 'command', 'reply'].includes(name));
  if (fields !== result || !(send === undefined ? isKnown && !Array.isArray(result) : Array.isArray(send)))
    throw routeMistake(source, 'must return `{ send, reply }`, `{ command }` or a Response');
  if (command && reply !== undefined)
    throw routeMistake(source, 'returned both `command` and `reply`. Use `respond` to shape the answer.');
  return fields;
}

/** The response to a request that waits for no command. */
export function responseOf(source: string, { send, reply }: Accepted): Response | Promise<Response> {
  if (reply instanceof Response) return buffered(source, reply);
  return Response.json(reply ?? {}, { status: send ? 202 : 200 });
}

/**
 * Reads a response's body into a copy. A body that fails or is too large is then noticed before it is sent, and the
 * copy's headers can be added to, unlike those of `Response.redirect` or `fetch`.
 */
export async function buffered(source: string, response: Response): Promise<Response> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  if (response.bodyUsed) throw routeMistake(source, 'must make a new Response for each request');
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > RESPONSE_BYTES)
      throw routeMistake(source, `answered with a body past the limit of 4 MB (${RESPONSE_BYTES} bytes)`);
    chunks.push(chunk);
  }
  const headers = new Headers(response.headers);
  // `fetch` decodes a body, and leaves the headers that describe the encoded one.
  if (response.url) for (const name of ['content-encoding', 'content-length']) headers.delete(name);
  // A route may echo what its caller sent, and a browser must not take that for a page.
  headers.set('x-content-type-options', 'nosniff');
  return new Response(response.body && Buffer.concat(chunks), { status: response.status, headers });
}

export function outcomeOf(type: string, correlationId: string, reply: Reply | undefined): CommandOutcome {
  if (!reply) return { type, correlationId, status: 'pending' };
  return 'result' in reply
    ? { type, correlationId, status: 'replied', result: reply.result }
    : { type, correlationId, status: 'refused', refusal: reply.refusal };
}
