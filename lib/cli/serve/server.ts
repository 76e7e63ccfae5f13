// The process that runs the app and listens. The supervisor starts it.

import inspector from 'node:inspector';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { planApp } from '../../compose/plan.ts';
import { apiOf } from '../../compose/routes.ts';
import { withConsole } from '../../console/serve.ts';
import { checkSubscriptions } from '../../core/planning/checks.ts';
import { reportUnhandledRejections } from '../../core/ports/rejections.ts';
import type { Remotes } from '../../core/ports/remotes.ts';
import { required } from '../../core/ports/required.ts';
import { handlerSeconds } from '../../core/runtime/runtime.ts';
import type { App, Declared, Definition } from '../../model/app.ts';
import { authOf } from '../../model/auth.ts';
import { isBatonError } from '../../model/errors.ts';
import type { SubscriberOptions } from '../../model/subscriber.ts';
import { checkSchemas } from '../../ops/schemas/lock-file.ts';
import { type Embedded, startEmbedded } from '../../targets/embedded/embedded.ts';
import { localRemotes, servedAs } from '../../targets/embedded/remotes.ts';
import { serveLocally } from '../../targets/embedded/server.ts';
import { loadApp } from '../../toolchain/load-app.ts';
import { problemOf, terminalOn } from '../terminal.ts';
import { HEARTBEAT_MS, PARENT_CHECK_MS, type Report, type ServeOptions, STOP_SIGNALS } from './protocol.ts';
import { readerName } from './remotes.ts';
import { playTour } from './tour.ts';

/** A server that was told to stop may take this long to release its data folder. */
const HANDOVER_MS = 3000;

const options: ServeOptions = JSON.parse(required(process.argv[2], "the server's options"));
const closers: (() => Promise<void>)[] = [];
let stopping = false;

function report(message: Report): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, resolve));
}

async function stop(last: Report): Promise<void> {
  if (stopping) return;
  stopping = true;
  await report(last);
  for (const close of closers.toReversed()) await close();
  // A handler's timer or socket must not keep the process alive.
  process.exit();
}

function longestHandlerSeconds({ declared }: App): number {
  const settings = declared.map(
    ({ definition }: Declared<Definition & SubscriberOptions>) => definition.lambda ?? {},
  );
  return Math.max(0, ...settings.map((own) => handlerSeconds({ settings: own })));
}

/** Kills this process once the supervisor is gone. The check has its own thread, which a handler cannot block. */
function exitWithSupervisor(supervisor: number): void {
  const check = `if (process.ppid !== ${supervisor}) process.kill(process.pid, 'SIGKILL')`;
  new Worker(`setInterval(() => { ${check} }, ${PARENT_CHECK_MS})`, {
    eval: true,
    execArgv: [],
    env: {},
  }).unref();
}

/** npm exits before its script does, so after a restart the previous server may still hold the data folder. */
async function startWhenFolderIsFree(app: App, remotes?: Remotes): Promise<Embedded> {
  for (const deadline = Date.now() + HANDOVER_MS; ; await sleep(100)) {
    try {
      return await startEmbedded(app, { data: options.data, remotes });
    } catch (error) {
      if (!isBatonError(error, 'data-folder-in-use') || Date.now() > deadline) throw error;
    }
  }
}

async function serve(): Promise<void> {
  if (options.inspect) inspector.open();
  const app = await loadApp(options.app);
  const plan = planApp(app);
  checkSubscriptions(app, plan);
  const remotes = options.remote && localRemotes(readerName(app, plan, options), options.remote);
  checkSchemas(options.app, app);
  await report({ kind: 'loaded', handlerSeconds: longestHandlerSeconds(app) });
  const embedded = await startWhenFolderIsFree(app, remotes);
  closers.push(embedded.close);
  if (remotes) closers.push(remotes.close);
  remotes?.watch(embedded);
  reportUnhandledRejections(embedded.runtime.monitor);
  const server = await serveLocally(
    servedAs(options.name ?? app.name, withConsole(apiOf(embedded))),
    options.port,
    authOf(app)?.origins,
    embedded.socket,
  );
  closers.push(server.close);
  for (const owner of embedded.runtime.settings.standsInFor ?? [])
    terminalOn(process).note(`${owner} is not read. Pass --remote ${owner}=URL, or publish its events here.`);
  await report({ kind: 'listening', url: server.url });
  if (options.demo) await playTour(embedded, server.url, terminalOn(process));
}

exitWithSupervisor(Number(process.argv[3]));
for (const signal of STOP_SIGNALS) process.on(signal, () => stop({ kind: 'stopping' }));
setInterval(() => report({ kind: 'alive', debugged: inspector.url() !== undefined }), HEARTBEAT_MS);
serve().catch((error) => stop({ kind: 'refused', ...problemOf(error) }));
