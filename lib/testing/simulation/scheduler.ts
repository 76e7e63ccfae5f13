import { setImmediate, setTimeout } from 'node:timers/promises';

/** Decides what happens next, and owns the time. Code under simulation runs only when a task resumes it. */
export interface Scheduler {
  now(): number;
  /** Schedules work, which keeps the app from being idle. Returns a function that cancels the work. */
  after(ms: number, run: () => void): () => void;
  /** Schedules a timer. An app with only timers left can be idle. */
  at(time: number, run: () => void): void;
  /** Resolves when no work is left, and no timer that must be waited for. */
  untilIdle(): Promise<void>;
  /** A task calls this when it resumes code. No other task runs until `isBlocked` says that the code waits again. */
  resumed(isBlocked: () => boolean): void;
  /** Runs one task, or resolves the pending calls of `untilIdle`. Returns false if there is nothing to do. */
  step(): boolean;
  /**
   * Waits in real time until there is something to do. The scenario may be waiting for something that is not simulated.
   */
  untilWork(isDone: () => boolean): Promise<void>;
  /**
   * Waits until the code that the last step resumed is blocked again. Returns undefined if the step resumed nothing.
   */
  drain(): Promise<void> | undefined;
}

interface Task {
  readonly time: number;
  readonly isWork: boolean;
  readonly run: () => void;
}

/** How long, in real time, code may wait for something that is not simulated before it counts as hanging. */
const MAX_REAL_WAIT_MS = 500;

export function scheduler(start: number, awaitsTimer: () => boolean): Scheduler {
  /** The tasks are sorted so that the next one to run is last. */
  const tasks: Task[] = [];
  let now = start;
  let work = 0;
  let waiting: (() => void)[] = [];
  let running: (() => boolean)[] = [];

  function add(task: Task): void {
    tasks.splice(tasks.findLastIndex(({ time }) => time > task.time) + 1, 0, task);
    if (task.isWork) work++;
  }

  async function untilBlocked(): Promise<void> {
    await setImmediate();
    for (let waited = 0; waited < MAX_REAL_WAIT_MS && !running.every((isBlocked) => isBlocked()); waited++) {
      await setTimeout(1);
    }
    running = [];
  }

  return {
    now: () => now,
    after(ms, run) {
      const task = { time: now + Math.max(Math.ceil(ms), 0), isWork: true, run };
      add(task);
      return () => {
        const index = tasks.indexOf(task);
        if (index >= 0) work -= tasks.splice(index, 1).length;
      };
    },
    at: (time, run) => add({ time: Math.max(time, now), isWork: false, run }),
    untilIdle: () => new Promise((resolve) => waiting.push(resolve)),
    resumed: (isBlocked) => void running.push(isBlocked),
    step() {
      if (work === 0 && waiting.length > 0 && (tasks.length === 0 || !awaitsTimer())) {
        for (const release of waiting) release();
        waiting = [];
        running.push(() => true);
        return true;
      }
      const task = tasks.pop();
      if (!task) return false;
      if (task.isWork) work--;
      now = task.time;
      task.run();
      return true;
    },
    async untilWork(isDone) {
      while (tasks.length + waiting.length === 0 && !isDone()) await setTimeout(1);
    },
    drain: () => (running.length > 0 ? untilBlocked() : undefined),
  };
}
