import { BatonError } from './errors.ts';

/** Says how often a failed handler runs again, and after what waits. Make one with `fixed` or `exponential`. */
export interface RetryPolicy {
  readonly kind: 'fixed' | 'exponential';
  /** How many times the handler runs in all, including the first time. */
  readonly attempts: number;
  /** The wait between attempts. For `exponential`, it is the first wait. */
  readonly seconds: number;
  /** The longest wait of `exponential`. */
  readonly maxSeconds?: number;
  /** The fraction, from 0 to 1, by which a wait may be made longer at random. */
  readonly jitter?: number;
}

const YEAR_SECONDS = 366 * 86_400;

/** The options of `fixed`. */
export interface FixedOptions {
  /** How many times the handler runs in all, including the first time. Default: 5. */
  readonly attempts?: number;
  /** The wait between attempts, up to a year. Default: 10. */
  readonly seconds?: number;
}

/** The options of `exponential`. */
export interface ExponentialOptions {
  /** How many times the handler runs in all, including the first time. Default: 8. */
  readonly attempts?: number;
  /** The first wait. Default: 1. */
  readonly seconds?: number;
  /** The longest wait, up to a year. Default: 3,600, or `seconds` if that is more. */
  readonly maxSeconds?: number;
  /** The fraction, from 0 to 1, by which a wait may be made longer at random. Default: 0.2. */
  readonly jitter?: number;
}

/**
 * Makes a retry policy that waits the same time after every failure.
 *
 * @example
 * ```ts
 * const retry = fixed({ attempts: 3, seconds: 60 });
 * ```
 */
export function fixed(options: FixedOptions = {}): RetryPolicy {
  const { attempts = 5, seconds = 10, ...others } = options;
  return checkedRetry({ ...others, kind: 'fixed', attempts, seconds });
}

/**
 * Makes a retry policy whose wait doubles after every failure.
 *
 * @example
 * ```ts
 * const retry = exponential({ attempts: 10, maxSeconds: 300 });
 * ```
 */
export function exponential(options: ExponentialOptions = {}): RetryPolicy {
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
  const unknown = Object.entries(policy).find(
    ([name, value]) => name !== 'kind' && value !== undefined && !known.includes(name),
  )?.[0];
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
