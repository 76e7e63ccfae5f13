import { STATUS_CODES } from 'node:http';
import { type BatonError, hasBrand, isBatonError } from '../model/errors.ts';

/** Whether an error is meant for the caller. What another API told a route's client is not: its 404 or 401 is not ours. */
export function isAnswer(error: unknown): error is BatonError {
  return isBatonError(error) && !hasBrand(error, 'remote') && error.status >= 400 && error.status <= 599;
}

/** An RFC 9457 problem document. */
export function problemResponse(
  { status, code, message }: Pick<BatonError, 'status' | 'code' | 'message'>,
  members: object = {},
): Response {
  const problem = {
    type: 'about:blank',
    title: STATUS_CODES[status],
    status,
    code,
    detail: message,
    ...members,
  };
  const headers: Record<string, string> = { 'content-type': 'application/problem+json' };
  if (status === 429 || status === 503) headers['retry-after'] = '1';
  return new Response(JSON.stringify(problem), { status, headers });
}
