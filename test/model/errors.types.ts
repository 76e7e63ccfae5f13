// Checked by `tsc`: each marked line must fail to compile, and all others must compile.
import { BatonError, type ErrorCode, isBatonError, type Refusal } from 'baton-events';

export const known: ErrorCode = 'view-not-ready';

// @ts-expect-error: not one of Baton's codes
export const misspelt: ErrorCode = 'view-not-redy';

export function ownCodes(error: unknown, { code, detail }: Refusal): BatonError {
  if (isBatonError(error, 'sold-out') || (isBatonError(error) && error.code === 'closed')) return error;
  return code ? new BatonError(code, detail) : new BatonError('sold-out', detail, { status: 409 });
}
