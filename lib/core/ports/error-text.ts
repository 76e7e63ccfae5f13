import { hasBrand } from '../../model/errors.ts';

const FRAME = /^ {4}at .*:\d+:\d+\)?$/;

/** How many of an error's causes and parts are described. */
const MAX_REASONS = 8;

/**
 * The fields that are kept of a thrown object that has no message, such as a response. Others may hold credentials.
 */
const SAFE_FIELDS = ['status', 'statusCode', 'statusText', 'error', 'reason', 'detail'];

/** Describes an error for an incident. The messages and stacks of its causes are appended to its own. */
export function failureOf(error: unknown): Failure {
  const own = ownFailure(error);
  // An error that wraps another often quotes it already.
  const reasons = reasonsFor(error).filter(({ message }) => !message || !own.message.includes(message));
  if (reasons.length === 0) return own;
  const why = reasons.map((reason) => `${kindOf(reason)}: ${reason.message.slice(0, 300)}`).join('; ');
  const stacks = [own, ...reasons].flatMap(({ stack }) => stack?.slice(0, 2000) ?? []);
  return {
    ...own,
    message: `${own.message.slice(0, 1000) || own.name} (caused by ${why.slice(0, 980)})`,
    stack: stacks.join('\nCaused by: ').slice(0, 8000) || undefined,
  };
}

/** The message of whatever was thrown, without its causes. */
export function messageOf(error: unknown): string {
  return ownFailure(error).message;
}

export type Loggable = {
  readonly error: string;
  readonly code?: string;
  readonly message?: string;
  /** The classes and codes of its causes. */
  readonly causes?: string;
  readonly stack?: string;
};

/**
 * The parts of an error that are safe to log. A message may quote event data, so it is left out unless the error is
 * branded `loggable`.
 */
export function loggable(error: unknown): Loggable {
  const { name, code, message, stack } = ownFailure(error);
  if (hasBrand(error, 'loggable')) return { error: name, code, message };
  const afterMessage = stack?.split('\n').slice(message.split('\n').length);
  return {
    error: name,
    code,
    causes: reasonsFor(error).map(kindOf).join(', ') || undefined,
    stack: afterMessage?.filter((line) => FRAME.test(line)).join('\n'),
  };
}

function ownFailure(error: unknown): Failure {
  const [code, stack] = [fieldOf(error, 'code'), fieldOf(error, 'stack')];
  return {
    name: (textOf(fieldOf(error, 'name')) ?? 'Error').slice(0, 100),
    message: (textOf(fieldOf(error, 'message')) ?? textOf(error) ?? summaryOf(error)).slice(0, 2000),
    code: typeof code === 'string' ? code.slice(0, 100) : undefined,
    stack: typeof stack === 'string' ? stack.slice(0, 8000) : undefined,
  };
}

/** A getter of an error may throw, and that must not hide the error or end the process. */
function fieldOf(error: unknown, name: string): unknown {
  try {
    return Reflect.get(Object(error), name);
  } catch {
    return undefined;
  }
}

function textOf(value: unknown): string | undefined {
  if (Array.isArray(value)) return value.flatMap((item) => (typeof item === 'string' ? item : [])).join();
  return value === undefined || typeof value === 'object' ? undefined : String(value);
}

function summaryOf(value: unknown): string {
  if (fieldOf(value, 'kind') === 'refusal') return 'A refusal was thrown. Return it instead';
  const fields = SAFE_FIELDS.flatMap((name) => {
    const text = textOf(fieldOf(value, name));
    return text ? `${name}: ${text}` : [];
  });
  return `A value that is no Error was thrown${fields.length > 0 ? ` (${fields.join(', ')})` : ''}`;
}

/** Collects an error's `cause` and an AggregateError's `errors`, recursively. The chain may be circular. */
function reasonsFor(error: unknown): Failure[] {
  const found = new Set([error]);
  for (const next of found) {
    const [cause, errors] = [fieldOf(next, 'cause'), fieldOf(next, 'errors')];
    for (const reason of [cause, ...(Array.isArray(errors) ? errors.slice(0, MAX_REASONS) : [])])
      if (reason !== undefined && reason !== null && found.size <= MAX_REASONS) found.add(reason);
  }
  return [...found].slice(1).map(ownFailure);
}

function kindOf({ name, code }: Failure): string {
  return code ? `${name} ${code}` : name;
}

/** The error with which a handler failed, shortened so that it can always be stored. */
export interface Failure {
  readonly name: string;
  readonly message: string;
  readonly code?: string;
  readonly stack?: string;
}
