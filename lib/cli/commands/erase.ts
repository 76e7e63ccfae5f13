import { Option } from 'commander';
import { dataFoundBy, type ErasureReport, reportOf, startErasure } from '../../client/erasure.ts';
import { BatonError } from '../../model/errors.ts';
import { NOT_REACHED } from '../../model/personal.ts';
import { type ErasureJob, phaseOf } from '../../ops/erasure/phase.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { examples, yesOption } from '../options.ts';
import { writeOutput } from '../output.ts';
import type { Define } from '../program.ts';
import { finished } from '../progress.ts';
import { counted, printable } from '../text.ts';

interface Options extends Target {
  readonly dryRun?: boolean;
  readonly export?: string;
  readonly reindex?: boolean;
  readonly remote?: string;
  readonly wait: boolean;
  readonly yes?: boolean;
}

const NOTHING = 'Nothing of this subject is left to erase. A subject must match exactly, in case too.';
const UNREACHED =
  'These apps may keep their copies, since the type is no longer shared. Ask their teams to run `baton erase` with `--remote`:';

export const define: Define = (command, terminal) => {
  command
    .argument('<subject>', "what `personal.subject` gives for the person, such as a customer's id")
    .option('--dry-run', 'only say what would go, and where')
    .addOption(
      new Option(
        '--export <file>',
        "erase nothing, and write the subject's data as JSON Lines; - is standard output",
      ).conflicts(['dryRun', 'wait']),
    )
    .option('--reindex', 'first index the whole store again')
    .option('--remote <app>', 'the subject is an id of that app, whose events this one reads')
    .addOption(new Option('--no-wait', 'start the erasure, and do not wait for its end').conflicts('dryRun'))
    .addOption(yesOption());
  withTarget(command)
    .addHelpText(
      'after',
      examples('baton erase m1 --dry-run', 'baton erase m1 --export m1.jsonl', 'baton erase m1 --stage prod'),
    )
    .action(async (subject: string, options: Options) => {
      const api = await connect(options);
      let { reindex } = options;
      async function start(dryRun: boolean): Promise<ErasureJob> {
        const job = await startErasure<ErasureJob>(api, subject, { dryRun, reindex, remote: options.remote });
        reindex = false;
        return job;
      }
      const ended = async (job: ErasureJob): Promise<ErasureReport> =>
        reportOf(await finished(api, job, terminal, 'found', (running) => printable(phaseOf(running))));

      if (options.export !== undefined) {
        if (options.export === '') throw new BatonError('usage', '--export: needs the name of a file');
        let items = 0;
        async function* lines(): AsyncGenerator<string> {
          for await (const item of dataFoundBy(api, (await ended(await start(true))).id)) {
            items++;
            yield `${printable(JSON.stringify(item))}\n`;
          }
        }
        await writeOutput(options.export, lines(), terminal, options);
        if (options.export === '-') return;
        return terminal.result(
          { items },
          `Exported ${counted(items, 'item')} to ${options.export}. Nothing was erased.`,
        );
      }

      if (options.dryRun || !options.yes) {
        const report = await ended(await start(true));
        const lines = described('Would erase', report);
        if (options.dryRun) return terminal.result(report, lines);
        terminal.note(lines.map(printable).join('\n'));
        await terminal.confirm(`Erase ${subject}? This cannot be undone.`, options);
      }
      const job = await start(false);
      if (!options.wait) return terminal.result({ id: job.id }, `Started job ${job.id}.`);
      terminal.note(`Job ${job.id} can take a few minutes, and goes on if you press Ctrl-C.`);
      const report = await ended(job);
      terminal.result(report, described('Erased', report));
    });
};

function described(verb: string, { found, places }: ErasureReport): string[] {
  const kinds = Object.entries(found).filter(([kind]) => kind !== NOT_REACHED);
  const unreached = places.filter(({ place }) => place === NOT_REACHED).map(({ where }) => `  ${where}`);
  if (Object.keys(found).length === 0) return [NOTHING];
  return [
    `${verb} the subject's data from:`,
    ...kinds.flatMap(([kind, count]) => {
      const named = places.filter(({ place }) => place === kind).map(({ where }) => `    ${where}`);
      const more = count - named.length;
      const rest = more > 0 && named.length > 0 ? [`    and ${more.toLocaleString('en')} more`] : [];
      return [`  ${kind}: ${count.toLocaleString('en')}`, ...named, ...rest];
    }),
    ...(unreached.length > 0 ? [UNREACHED, ...unreached] : []),
  ];
}
