import { once } from 'node:events';
import { basename, resolve } from 'node:path';
import { watch } from 'chokidar';
import { examples } from '../options.ts';
import type { Define } from '../program.ts';
import type { ServeOptions } from '../serve/protocol.ts';
import { supervise, withServeOptions } from '../serve/supervisor.ts';

/** An editor or a checkout changes several files at once. Changes within this time cause one reload. */
const DEBOUNCE_MS = 100;

const NOT_SOURCE = /^\.|^node_modules$|~$|\.(test|spec)\.[^.]+$/;

export const define: Define = (command, terminal) => {
  withServeOptions(command)
    .option('--watch <paths...>', "further files and folders to watch, beside the app's")
    .addHelpText('after', examples('baton dev', 'baton dev --port 4800 --watch src/shared'))
    .action(async ({ watch: others = [], ...options }: ServeOptions & { watch?: string[] }) => {
      const roots = [options.app, ...others].map((path) => resolve(path));
      const ignored = (path: string): boolean =>
        path === resolve(options.data) || (!roots.includes(path) && NOT_SOURCE.test(basename(path)));
      const watcher = watch(roots, { ignoreInitial: true, ignored });
      let timer: NodeJS.Timeout | undefined;
      try {
        await once(watcher, 'ready');
        await supervise(options, terminal, (reload) =>
          watcher.on('error', terminal.fail).on('all', () => {
            clearTimeout(timer);
            timer = setTimeout(reload, DEBOUNCE_MS);
          }),
        );
      } finally {
        await watcher.close();
      }
    });
};
