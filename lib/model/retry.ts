import { BatonError } from './errors.ts';

export interface RetryPolicy {
  readonly kind: 'fixed' | 'exponential';
  /** How often the handler runs in all, the first time included. */
  readonly attempts: number;
  /** The wait, or for `exponential` the first wait. */
  readonly seconds: number;
  /** The longest wait of `exponential`. */
  readonly maxSeconds?: number;
  /** The share, from 0 to 1, by which a wait may be longer at random. */
  readonly jitter?: number;
}

const YEAR_SECONDS = 366 * 86_400;

/** The same wait after every failure. Default: 5 attempts, 10 seconds apart. */
export function fixed(options: Partial<Pick<RetryPolicy, 'attempts' | 'seconds'>> = {}): RetryPolicy {
  const { attempts = 5, seconds = 10, ...others } = options;
  return checkedRetry({ ...others, kind: 'fixed', attempts, seconds });
}

/** Waits `seconds × 2^(attempt − 1)`. Default: 8 attempts from 1 second, at most an hour apart, 20% jitter. */
export function exponential(options: Partial<Omit<RetryPolicy, 'kind'>> = {}): RetryPolicy {
  const {
    attempts = 8,
    seconds = 1,
    maxSeconds = Math.max(3600, seconds),
    jitter = 0.2,
    ...others
  } = options;
  return checkedRetry({ ...others, kind: 'exponential', attempts, seconds, maxSeconds, jitter });
}

export function checkedRetry(policy: RetryPolicy): RetryPolicy {
  const refuse = (field: keyof RetryPolicy, range: string): never => {
    throw new BatonError('invalid-retry', `retry.${field} is ${policy[field]}, but must be ${range}`);
  };
  const { attempts, seconds, maxSeconds = seconds, jitter = 0 } = policy;
  if (policy.kind !== 'fixed' && policy.kind !== 'exponential') refuse('kind', 'fixed or exponential');
  const known = ['attempts', 'seconds', ...(policy.kind === 'fixed' ? [] : ['maxSeconds', 'jitter'])];
  const unknown = Object.keys(policy).find((name) => name !== 'kind' && !known.includes(name));
  if (unknown)
    throw new BatonError('invalid-retry', `retry.${unknown} is unknown. The options are ${known.join(', ')}`);
  if (!Number.isInteger(attempts) || attempts < 1) refuse('attempts', 'a whole number from 1');
  if (!(typeof seconds === 'number' && seconds >= 0 && seconds <= YEAR_SECONDS))
    refuse('seconds', 'from 0 to a year');
  if (!(maxSeconds >= seconds && maxSeconds <= YEAR_SECONDS))
    refuse('maxSeconds', 'from `seconds` to a year');
  if (!(jitter >= 0 && jitter <= 1)) refuse('jitter', 'from 0 to 1');
  return policy;
}

/** The wait after failed attempt number `attempt`, for a `random` from 0 to 1. */
export function waitSeconds(policy: RetryPolicy, attempt: number, random: number): number {
  if (policy.kind === 'fixed') return policy.seconds;
  const wait = policy.seconds * 2 ** Math.min(attempt - 1, 64) * (1 + (policy.jitter ?? 0) * random);
  return Math.min(wait, policy.maxSeconds ?? YEAR_SECONDS);
}
