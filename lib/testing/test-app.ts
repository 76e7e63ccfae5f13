import { transport } from '../client/browser.ts';
import {
  dataFoundBy,
  type EraseOptions,
  type ErasureReport,
  erase,
  type SubjectData,
} from '../client/erasure.ts';
import { apiOf } from '../compose/routes.ts';
import type { LogLine, Monitor } from '../core/ports/ports.ts';
import type { Remotes } from '../core/ports/remotes.ts';
import { awaitReply } from '../core/publish/commands.ts';
import { localTokenFor } from '../features/callers/index.ts';
import { BatonError } from '../model/errors.ts';
import { checkedOptions } from '../model/known-options.ts';
import type { Key } from '../model/messages.ts';
import { type Embedded, startEmbedded } from '../targets/embedded/embedded.ts';
import { type VirtualClock, virtualClock } from '../targets/embedded/virtual-clock.ts';
import { type Driver, driver, noReply } from './driver.ts';
import { type Duration, millisecondsOf } from './duration.ts';
import { httpTo } from './http.ts';
import { startInNetwork, type TestNetwork } from './network.ts';
import { checkedReplacements, type Replacements, usesOf } from './replacements.ts';
import { type AppSource, appOf } from './source.ts';

/** An erasure is given up after the clock has moved by this many minutes. */
const ERASURE_MINUTES = 1440;

/** The options of `testApp`. */
export interface TestAppOptions {
  /** How subscribers are woken, as in the CDK option of the same name. Default: `bus`. */
  readonly fanOut?: 'bus' | 'direct';
  /**
   * Replacements for services and secrets, by the names that they were declared with. Default: the real ones are used.
   */
  readonly services?: Replacements;
  /** The time at which the clock starts. Default: `2030-01-01T00:00:00Z`. */
  readonly now?: Date | string;
  /** A data folder, for testing what survives a restart. Default: the data is kept in memory. */
  readonly data?: string;
  /**
   * Joins the app to others, whose events it then reads. The first app to join sets the clock. Default: the test stands
   * in for other apps, by publishing their events.
   */
  readonly network?: TestNetwork;
  /** The app's name in its `network`. Default: none. */
  readonly name?: string;
}

const OPTIONS: readonly (keyof TestAppOptions)[] = ['fanOut', 'services', 'now', 'data', 'network', 'name'];

/** A whole app in this process, under a clock that moves only when the test moves it. */
export interface TestApp extends Driver {
  /**
   * Runs the app until all that is left is to wait for a later time. `send` and `publish` do this before they resolve.
   */
  settle(): Promise<void>;
  /** Moves the clock forward, and handles each retry, delay, deadline and schedule as it becomes due. */
  advance(duration: Duration): Promise<void>;
  /**
   * Erases one person, and resolves when the job has succeeded. If the job has to wait, this moves the clock by a few
   * minutes.
   */
  erase(subject: Key, options?: EraseOptions): Promise<ErasureReport>;
  /** Returns what is stored about one person, as for an access request. */
  exportSubject(subject: Key): Promise<SubjectData[]>;
  /** Returns the time on the app's clock. */
  now(): Date;
  /** What the engine would have logged, with one entry for each failure. */
  readonly reports: readonly Readonly<Record<string, unknown>>[];
  /** The lines that handlers wrote to their `log`. Those of a handler with a `logger` go to that logger instead. */
  readonly logged: readonly LogLine[];
  /** Stops the app. Call it at the end of each test. */
  close(): Promise<void>;
}

/**
 * Starts a whole app in this process, under a virtual clock.
 *
 * @example
 * ```ts
 * const shop = await testApp('lambdas', { services: { payments: { charge: async () => {} } } });
 * await shop.send(PlaceOrder, { orderId: 'A1', cents: 500 });
 * await shop.advance({ minutes: 5 });
 * console.log(await shop.events(OrderPaid));
 * await shop.close();
 * ```
 */
export async function testApp(source: AppSource, options: TestAppOptions = {}): Promise<TestApp> {
  checkedOptions('testApp', OPTIONS, options);
  // Fake timers put a `clock` on the functions that they replace. The engine would wait for those timers for ever.
  if ('clock' in setImmediate)
    throw new BatonError(
      'fake-timers',
      'A test app has a clock of its own. Turn fake timers off, and use `advance`.',
    );
  const app = await appOf(source);
  const ownClock = clockAt(options.now);
  const reports: Record<string, unknown>[] = [];
  const logged: LogLine[] = [];
  const monitor: Monitor = {
    report: (what, fields) => void reports.push({ what, ...fields }),
    log: (line) => void logged.push(line),
  };
  const services = checkedReplacements(usesOf(app), options.services);
  const start = (clock: VirtualClock, remotes?: Remotes): Promise<Embedded> =>
    startEmbedded(app, { ...options, services, clock, monitor, remotes });
  const { embedded, clock } = options.network
    ? await startInNetwork(options.network, options.name, ownClock, start)
    : { embedded: await start(ownClock), clock: ownClock };
  return { ...drive(embedded, clock), reports, logged };
}

export function clockAt(now: TestAppOptions['now']): VirtualClock {
  const start = now === undefined ? undefined : new Date(now).getTime();
  if (Number.isNaN(start)) throw new BatonError('invalid-time', 'now: is not a time');
  return virtualClock(start);
}

/** Gives a test the methods to drive an embedded app that runs under `clock`. */
export function drive(embedded: Embedded, clock: VirtualClock): Omit<TestApp, 'reports' | 'logged'> {
  const { app, runtime, idle, close } = embedded;
  const api = apiOf(embedded);
  const answer = async (request: Request): Promise<Response> => api(request, { actor: 'tester' });
  const client = transport({ url: 'http://127.0.0.1', fetch: answer, attempts: 1 });
  const calls = driver({
    app,
    http: httpTo((request, onHiddenError) => api(request, { actor: 'tester', onHiddenError })),
    request: (work) => work(runtime),
    tokenFor: (caller) => localTokenFor(runtime, caller),
    settle: idle,
    async replyTo(send) {
      await idle();
      const reply = await awaitReply(runtime, send.to, send.id, 0);
      if (reply) return reply;
      throw await noReply(runtime, send);
    },
  });

  async function advanceTo(end: number): Promise<void> {
    do {
      await idle();
      clock.set(Math.min(clock.next() ?? end, end));
    } while (clock.now() < end);
    await idle();
  }

  const eraseSubject: TestApp['erase'] = (subject, options = {}) =>
    erase(client, subject, options, async ({ id }, polls) => {
      if (polls === ERASURE_MINUTES)
        throw new BatonError(
          'job-failed',
          `Job ${id} has not ended after ${ERASURE_MINUTES} minutes. Is a view paused?`,
        );
      await advanceTo(clock.now() + (polls === 0 ? 0 : 60_000));
    });

  return {
    ...calls,
    close,
    settle: idle,
    now: () => new Date(clock.now()),
    publish: (event, data, options) => calls.publish(event, data, options).finally(idle),
    advance: async (duration) => advanceTo(clock.now() + millisecondsOf(duration)),
    erase: eraseSubject,
    async exportSubject(subject) {
      const { id } = await eraseSubject(subject, { dryRun: true });
      const items: SubjectData[] = [];
      for await (const item of dataFoundBy(client, id)) items.push(item);
      return items;
    },
  };
}
