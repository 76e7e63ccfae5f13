import { readFileSync } from 'node:fs';
import { PARENT_CHECK_MS, STOP_SIGNALS } from './protocol.ts';

/**
 * Calls `stop` when this process is asked to stop. In the foreground of an npm script, the process also ends when npm
 * does.
 */
export function onStop(stop: () => void): void {
  for (const signal of STOP_SIGNALS) process.on(signal, stop);
  const runsInForeground = /\bbaton\b[^&]*$/.test(process.env.npm_lifecycle_script ?? '');
  if (!runsInForeground) return;
  const parent = process.ppid;
  const npm = parentOfShell(parent);
  const check = setInterval(() => {
    const caller = npm === undefined ? undefined : parentOfShell(parent);
    // npm forwards a signal to the shell of its script, and some shells then exit without forwarding the signal.
    if (process.ppid !== parent) {
      clearInterval(check);
      stop();
    }
    // Only SIGKILL ends npm before its shell.
    else if (caller !== undefined && caller !== npm) process.kill(process.pid, 'SIGKILL');
  }, PARENT_CHECK_MS).unref();
}

/**
 * Returns the parent of a process, if that process is a `sh -c`. Debian's shell stays between npm and its script, while
 * other shells replace themselves with the script.
 */
function parentOfShell(pid: number): string | undefined {
  try {
    const [, flag] = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
    return flag === '-c'
      ? /^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]
      : undefined;
  } catch {
    // The process has ended, or the system has no /proc.
    return undefined;
  }
}
