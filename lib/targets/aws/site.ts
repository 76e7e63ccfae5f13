import type { ItemKey } from '../../core/ports/ports.ts';
import { digest } from '../../core/store/keys.ts';
import type { Secret } from '../../model/services.ts';

/** Where one stage's resources are. Their names follow from this, so no stack imports from another. */
export interface Site {
  /** `{name}-{stage}`. */
  readonly prefix: string;
  readonly table: string;
  readonly bucket: string;
  /** A queue's URL, and a state machine's ARN, without the name at its end. */
  readonly queueUrl: string;
  readonly machineArn: string;
}

const VARIABLES: Readonly<Record<keyof Site, string>> = {
  prefix: 'BATON_PREFIX',
  table: 'BATON_TABLE',
  bucket: 'BATON_BUCKET',
  queueUrl: 'BATON_QUEUE_URL',
  machineArn: 'BATON_MACHINE_ARN',
};

export function environmentOf(site: Site): Record<string, string> {
  return Object.fromEntries(Object.entries(VARIABLES).map(([key, name]) => [name, site[key as keyof Site]]));
}

export function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`The environment variable ${name} is missing. Baton's stacks set it.`);
  return value;
}

export function siteFromEnvironment(): Site {
  const entries = Object.entries(VARIABLES).map(([key, name]) => [key, variable(name)]);
  return Object.fromEntries(entries);
}

type Prefixed = Pick<Site, 'prefix'>;

/** The shortest limit among functions, rules and schedule groups. */
const NAME_LENGTH = 64;

/** The name of what has this id. A prefix has no underscore, so `{prefix}_*` matches one stage alone. */
export function nameOf({ prefix }: Prefixed, id: string): string {
  const name = `${prefix}_${id.replace(/[^\w-]/g, '_')}`;
  const isUnique = name.length <= NAME_LENGTH && /^[A-Za-z0-9.-]+$/.test(id);
  return isUnique ? name : `${name.slice(0, NAME_LENGTH - 9)}-${digest(id).slice(0, 8)}`;
}

export function queueName(site: Prefixed, id: string): string {
  return `${nameOf(site, id)}.fifo`;
}

export const DEAD_SUFFIX = '__dead.fifo';

export function deadQueueName(site: Prefixed, id: string): string {
  return nameOf(site, id) + DEAD_SUFFIX;
}

/** The ids of what the AWS target has beside the plan. */
export const platform = {
  relay: 'platform.relay',
  api: 'platform.api',
  viewsApi: 'platform.views-api',
  timers: 'platform.timers',
  deadLetters: 'platform.dead-letters',
  /** The queue of what a rule, the stream or a schedule gave up on. */
  undelivered: 'platform.undelivered',
  deploy: 'platform.deploy',
  metrics: 'platform.metrics',
} as const;

/** The SSM parameter that holds a stage's API URL. */
export function apiUrlParameter({ prefix }: Prefixed): string {
  return `/baton/${prefix}/api-url`;
}

/** Each stage has secrets of its own, so that a test stage never gets the production key. */
export function secretName({ prefix }: Prefixed, { name, store }: Secret): string {
  return `${store === 'ssm' ? '/' : ''}${prefix}/${name.replace(/^\//, '')}`;
}

/** The ARNs that the timers function puts in a schedule. */
export const TIMER_VARIABLES = {
  queue: 'BATON_TIMER_QUEUE_ARN',
  role: 'BATON_SCHEDULER_ROLE_ARN',
  undelivered: 'BATON_UNDELIVERED_ARN',
} as const;

/** Deliveries that are given up within this time share one reconciliation. */
export const RECONCILE_WINDOW_SECONDS = 300;

/** Written every minute, so that a relay which is not invoked can be told from one with nothing to do. */
export const HEARTBEAT: ItemKey = { pk: 'heartbeat#relay', sk: '-' };
