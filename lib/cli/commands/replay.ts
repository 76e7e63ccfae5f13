import type { Job } from '../../core/jobs/stored.ts';
import { required } from '../../core/ports/required.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { examples, timeOf, yesOption } from '../options.ts';
import type { Define } from '../program.ts';
import { finished } from '../progress.ts';
import { counted } from '../text.ts';

interface Options extends Target {
  readonly since: string;
  readonly key?: string;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
}

type ReplayJob = Job & { readonly result?: { readonly events: number; readonly logs: number } };

export const define: Define = (command, terminal) => {
  command
    .argument('<processor>', "its id: its file's path with dots")
    .requiredOption('--since <time>', 'an ISO 8601 time, or this long ago: 30s, 15m, 2h, 7d', timeOf)
    .option('--key <key>', 'only the logs of this key')
    .option('--dry-run', 'only count what it would run')
    .addOption(yesOption());
  withTarget(command)
    .addHelpText('after', examples('baton replay members.welcome --since 2h --dry-run'))
    .action(async (subscriber: string, options: Options) => {
      const { since, key, dryRun = false } = options;
      const api = await connect(options);
      async function replay(dryRun: boolean): Promise<ReplayJob> {
        const started = await api.call<ReplayJob>('POST', '/replays', {
          body: { subscriber, since, key, dryRun },
        });
        return finished(api, started, terminal, 'logs');
      }
      if (!dryRun && !options.yes) {
        const what = `Run ${subscriber} again on ${extentOf(await replay(true))}?`;
        await terminal.confirm(`${what} It will repeat its outside calls and emit again.`, options);
      }
      const job = await replay(dryRun);
      terminal.result(job, `${dryRun ? 'Would replay' : 'Replaying'} ${extentOf(job)}.`);
    });
};

function extentOf({ result }: ReplayJob): string {
  const { events, logs } = required(result, "the replay's result");
  return `${counted(events, 'event')} in ${counted(logs, 'log')}`;
}
