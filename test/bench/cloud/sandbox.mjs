// Runs a bundle on the stand-in's virtual clock. Each message from the stand-in is an invocation, the answer to a call,
// or a timer. The bundle then runs until it has to wait again, and its CPU time is added to the clock. The SDK and
// Node's HTTP client run as they are. Only their sockets are replaced.
import http from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import { Duplex } from 'node:stream';
import timers from 'node:timers';
import promises from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const [file, epoch] = [process.argv[2], Number(process.argv[3])];
const real = { now: performance.now.bind(performance), setTimeout, Date };
const cpuMs = () => (({ user, system }) => (user + system) / 1000)(process.cpuUsage());

let started = { at: 0, wall: real.now(), cpu: cpuMs() };
let invocations = 0;

/**
 * Wall time includes what other processes did, and CPU time includes V8's other threads, so the lesser counts. The
 * first invocation takes no CPU time, because cold starts are measured apart.
 */
const now = () =>
  started.at + (invocations > 1 ? Math.min(real.now() - started.wall, cpuMs() - started.cpu) : 0);

performance.now = now;
globalThis.Date = new Proxy(real.Date, {
  construct: (_, args, target) => Reflect.construct(real.Date, args.length > 0 ? args : [Date.now()], target),
});
real.Date.now = () => Math.floor(epoch + now());

const waiting = new Set();
timers.setTimeout = globalThis.setTimeout = (callback, ms = 1, ...args) => {
  const timer = { at: now() + Math.max(ms, 1), run: () => callback(...args) };
  waiting.add(timer);
  return Object.assign(timer, { ref: () => timer, unref: () => timer });
};
timers.clearTimeout = globalThis.clearTimeout = (timer) => waiting.delete(timer);
promises.setTimeout = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));
syncBuiltinESMExports();

let report = { calls: [] };
let callCount = 0;
const answerers = new Map();

function call(request, answerer) {
  answerers.set(++callCount, answerer);
  report.calls.push({ ...request, id: callCount, at: now() });
}

http.Agent.prototype.createConnection = () => {
  let sent = Buffer.alloc(0);
  const socket = new Duplex({
    read() {},
    write(chunk, _, done) {
      sent = Buffer.concat([sent, chunk]);
      const split = sent.indexOf('\r\n\r\n');
      const head = sent.toString('latin1', 0, Math.max(split, 0));
      const header = (name) => new RegExp(`\r\n${name}: (.*)`, 'i').exec(head)?.[1];
      // The SDK sends a large body only once it is asked to.
      if (header('expect') && sent.length === split + 4) socket.push('HTTP/1.1 100 Continue\r\n\r\n');
      if (split >= 0 && sent.length >= split + 4 + Number(header('content-length') ?? 0)) {
        const [method, path] = head.split(' ');
        call(
          { method, path, target: header('x-amz-target'), body: sent.toString('utf8', split + 4) },
          answer,
        );
        sent = Buffer.alloc(0);
      }
      done();
    },
  });
  const answer = ({ status, body, headers = '' }) =>
    socket.push(
      `HTTP/1.1 ${status} -\r\n${headers}content-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`,
    );
  for (const name of ['setTimeout', 'setNoDelay', 'setKeepAlive', 'ref', 'unref'])
    socket[name] = () => socket;
  return socket;
};

/** The only real connections are those to a test's PostgreSQL. These have yet to get its message ReadyForQuery. */
const querying = new Set();
const { connect } = net.Socket.prototype;
net.Socket.prototype.connect = function (...args) {
  const connected = connect.apply(this, args);
  const { write, push } = this;
  querying.add(this);
  this.write = (...sent) => querying.add(this) && write.apply(this, sent);
  this.push = (chunk) => {
    if (chunk?.subarray(-6, -1).toString() === 'Z\0\0\0\x05') querying.delete(this);
    return push.call(this, chunk);
  };
  return connected.on('close', () => querying.delete(this));
};

// The deploy function answers CloudFormation with `fetch`.
globalThis.fetch = (url, { method, body }) =>
  new Promise((resolve) =>
    call({ method, path: new URL(url).pathname, body: String(body) }, () => resolve({ ok: true })),
  );

// The access log would bury the lines that report faults.
const print = process.stdout.write.bind(process.stdout);
process.stdout.write = (line, ...rest) => `${line}`.startsWith('{"what":"request",') || print(line, ...rest);

let handler;

async function invoke({ event, timeoutMs }) {
  const deadline = now() + timeoutMs;
  const context = {
    awsRequestId: 'bench',
    functionName: 'bench',
    getRemainingTimeInMillis: () => Math.floor(deadline - now()),
  };
  try {
    handler ??= (await import(pathToFileURL(file).href)).handler;
    const result = await handler(event, context);
    report.end = { result, at: now() };
  } catch (error) {
    report.end = { error: error.stack, at: now() };
  }
}

/** Resolves when the bundle waits for nothing but calls and timers. Loading a module reads files. */
async function quiet() {
  for (let calm = 0; calm < 2; ) {
    await promises.setImmediate();
    const isLoading = process.getActiveResourcesInfo().some((name) => /^FSReq|CloseReq/.test(name));
    const isBusy = isLoading || querying.size > 0;
    calm = isBusy ? 0 : calm + 1;
    if (isBusy) await new Promise((resolve) => real.setTimeout(resolve, 1));
  }
}

function memory() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  return { heap: process.memoryUsage().heapUsed, mostResident: process.resourceUsage().maxRSS * 1024 };
}

process.on('message', async ({ at, invocation, answer, wantsMemory }) => {
  if (wantsMemory) return void process.send(memory());
  started = { at, wall: real.now(), cpu: cpuMs() };
  if (invocation) {
    invocations++;
    invoke(invocation);
  } else if (answer) {
    answerers.get(answer.id)(answer);
    answerers.delete(answer.id);
  } else {
    for (const timer of [...waiting]) if (timer.at <= at && waiting.delete(timer)) timer.run();
  }
  await quiet();
  const nextTimer = waiting.size > 0 ? Math.min(...[...waiting].map((timer) => timer.at)) : undefined;
  process.send({ ...report, at: now(), nextTimer });
  report = { calls: [] };
});
process.on('disconnect', () => process.exit());
