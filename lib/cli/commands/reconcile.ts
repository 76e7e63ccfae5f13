import type { Job } from '../../core/jobs/stored.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { examples } from '../options.ts';
import type { Define } from '../program.ts';
import { finished } from '../progress.ts';
import { counted } from '../text.ts';

export const define: Define = (command, terminal) => {
  command
    .argument('[subscriber]', 'only this subscriber')
    .option('--everything', 'also read the logs that earlier reconciles found to be done');
  withTarget(command)
    .addHelpText('after', examples('baton reconcile --stage prod'))
    .action(
      async (
        subscriber: string | undefined,
        { everything, ...target }: Target & { everything?: boolean },
      ) => {
        const api = await connect(target);
        const started = await api.call<Job>('POST', '/reconcile', {
          body: { subscriber, everything },
          repeatable: true,
        });
        const job = await finished(api, started, terminal, 'wake-ups');
        terminal.result(job, `Reconciled, with ${counted(job.done, 'wake-up')}.`);
      },
    );
};
