import { fork } from 'node:child_process';
import { lastPart } from '../../targets/aws/harness/actions.ts';
import { environmentFor } from '../lambda.ts';
import { DELAYS, EPOCH, type Step, stepAfter, waitedUntil } from './timeline.ts';

type Done = (result: unknown, end: Step) => void;

/** The result of an invocation whose process was killed. */
export const KILLED = { errorMessage: 'Runtime exited with error: signal: killed' };

/** Lambda. Each execution environment is a process, and only one of them runs at any real moment. */
export function createFunctions({ timeline, meterOf, serve }) {
  const functions = new Map();
  const children = [];
  let diesNow = (_name: string) => false;

  function startEnvironment({ name, file, variables, MemorySize, Timeout, idle, all, execArgv = [] }) {
    const child = fork(new URL('./sandbox.mjs', import.meta.url), [file, `${EPOCH}`], {
      env: { ...variables, ...environmentFor(name, 'http://127.0.0.1:9') },
      execArgv,
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    children.push(child);
    let reply: PromiseWithResolvers<unknown>;
    child.on('message', (report) => reply.resolve(report));
    child.on('exit', () => reply.reject(new Error(`${name} ended its process`)));
    let running: { start: number; done: Done } | undefined;
    let latest: Step | undefined;
    let cancelTimer = () => {};
    let isDead = false;

    /** Calls that it has sent already still take effect. */
    function die(cause: Step) {
      isDead = true;
      cancelTimer();
      child.removeAllListeners('exit').kill('SIGKILL');
      all.splice(all.indexOf(ask), 1);
      running.done(KILLED, cause);
      running = undefined;
    }

    const ask = (message: object) =>
      new Promise((resolve, reject) => {
        reply = { resolve, reject };
        child.send(message);
      });
    all.push(ask);

    async function resume(input: object, trigger: Step) {
      if (isDead) return;
      // Code that is still busy with an earlier answer takes this one afterwards.
      const cause = latest && latest.at > trigger.at ? latest : trigger;
      const { calls, end, at, nextTimer } = await ask({ ...input, at: cause.at });
      const computed = (until: number): Step => ({ at: until, kind: 'compute', label: name, cause });
      const own = computed(at);
      latest = own;
      for (const call of calls) {
        const sent = computed(call.at);
        // A call takes effect halfway through its round trip.
        timeline.at(sent.at + DELAYS.call / 2, () => {
          const { label, invocation, ...answer } = serve(name, call, sent);
          if (running && diesNow(name)) die(sent);
          const answerAt = (answered: Step, given = answer) =>
            timeline.at(answered.at, () => resume({ answer: { ...given, id: call.id } }, answered));
          if (!invocation) return void answerAt(stepAfter(sent, DELAYS.call, 'call', label));
          const oneWay = (from: Step) => stepAfter(from, DELAYS.invoke / 2, 'call', label);
          invoke(invocation.address, invocation.event, oneWay(sent), (result, ended) =>
            answerAt(oneWay(ended), {
              status: 200,
              body: JSON.stringify(result),
              headers: result === KILLED ? 'x-amz-function-error: Unhandled\r\n' : '',
            }),
          );
        });
      }
      if (end) finish(end, computed(end.at));
      cancelTimer();
      // Lambda freezes an environment between invocations.
      if (running && nextTimer !== undefined)
        cancelTimer = timeline.at(nextTimer, () => resume({}, waitedUntil(own, timeline.now, 'sleep')));
    }

    function finish({ result, error }, end: Step) {
      if (error) throw new Error(`${name} failed: ${error}`);
      const { start, done } = running;
      running = undefined;
      const meter = meterOf(name);
      meter.invocations++;
      meter.gbSeconds += (Math.ceil(end.at - start) / 1000) * (MemorySize / 1024);
      timeline.at(end.at, () => {
        idle.push(environment);
        done(result, end);
      });
    }

    function environment(event: unknown, cause: Step, done: Done) {
      running = { start: cause.at, done };
      return resume({ invocation: { event, timeoutMs: Timeout * 1000 } }, cause);
    }
    return environment;
  }

  /** Starts when `cause` ends. */
  function invoke(address: string, event: unknown, cause: Step, done: Done) {
    const fn = functions.get(lastPart(address));
    timeline.at(cause.at, () => (fn.idle.pop() ?? startEnvironment(fn))(event, cause, done));
  }

  return {
    add({ FunctionName: name, Environment, MemorySize = 128, Timeout = 3 }, file: string) {
      functions.set(name, {
        name,
        file,
        variables: Environment?.Variables,
        MemorySize,
        Timeout,
        idle: [],
        all: [],
      });
    },
    invoke,
    /** `choose` is asked after each call of a function has taken effect, and before its answer. */
    killWhen(choose: typeof diesNow) {
      diesNow = choose;
    },
    /** From now on, a new environment of the function ends its process if it needs a larger heap than this. */
    capHeap(name: string, megabytes: number) {
      functions.get(name).execArgv = [`--max-old-space-size=${megabytes}`, '--max-semi-space-size=4'];
    },
    names: (): string[] => [...functions.keys()],
    /** For each environment of a function, the bytes of its heap after a collection, and the most that were resident. */
    memoryOf: (name: string) => Promise.all(functions.get(name).all.map((ask) => ask({ wantsMemory: true }))),
    stop() {
      for (const child of children) child.removeAllListeners('exit').kill('SIGKILL');
    },
  };
}
