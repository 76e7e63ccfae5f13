import { path } from '../../client/transport.ts';
import type { Job } from '../../core/jobs/stored.ts';
import type { RebuildState } from '../../features/views/stored.ts';
import { BatonError } from '../../model/errors.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { examples } from '../options.ts';
import type { Define } from '../program.ts';
import { finished } from '../progress.ts';

type Rebuild = Job<unknown, RebuildState>;

const PHASES: Readonly<Record<RebuildState['phase'], string>> = {
  counting: 'counting its logs',
  waiting: 'waiting to start',
  filling: 'applying the events',
  activating: 'switching readers over',
  retiring: 'switching readers over',
  deleting: 'deleting the old rows',
};

export const define: Define = (command, terminal) => {
  command
    .description('Build views anew from the logs. Each live view is served until the new one has caught up.')
    .argument('[views...]', "the views' names")
    .option('--all', 'every view');
  withTarget(command)
    .addHelpText('after', examples('baton rebuild members', 'baton rebuild --all --stage prod'))
    .action(async (named: string[], options: Target & { all?: boolean }) => {
      const api = await connect(options);
      const known = (await api.call<{ views: { name: string }[] }>('GET', '/views')).views.map(
        ({ name }) => name,
      );
      const choice = `The app has: ${known.join(', ') || 'none'}.`;
      if (named.length > 0 === Boolean(options.all))
        throw new BatonError('usage', `Name the views, or give --all. ${choice}`);
      const unknown = named.find((name) => !known.includes(name));
      if (unknown !== undefined)
        throw new BatonError('unknown-view', `There is no view ${unknown}. ${choice}`);
      for (const view of options.all ? known : named) {
        const started = await api.call<Rebuild>('POST', path`/rebuilds/${view}`, { repeatable: true });
        const job = await finished(
          api,
          started,
          terminal,
          'logs',
          ({ state }) => `${view}: ${PHASES[state?.phase ?? 'counting']}`,
        );
        terminal.result(job, `Rebuilt ${view}.`);
      }
    });
};
