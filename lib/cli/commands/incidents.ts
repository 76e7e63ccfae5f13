import type { Command } from 'commander';
import { listed, path } from '../../client/transport.ts';
import { assertJson } from '../../core/contracts/storable.ts';
import type { BulkJob } from '../../core/incidents/stored.ts';
import { BatonError } from '../../model/errors.ts';
import type { Incident } from '../../ops/incidents/describe.ts';
import type { Cause } from '../../ops/incidents/list.ts';
import type { CausePreview } from '../../ops/incidents/preview.ts';
import { effectsOf, reportOf } from '../../ops/incidents/wording.ts';
import { connect, firstOf, type Target, withTarget } from '../connection.ts';
import { dataOf } from '../input.ts';
import { examples, limitOption, yesOption } from '../options.ts';
import type { Define } from '../program.ts';
import { finished } from '../progress.ts';
import type { Terminal } from '../terminal.ts';
import { counted, logName, shortened } from '../text.ts';

interface ListOptions extends Target {
  readonly resolved?: boolean;
  readonly subscriber?: string;
  readonly cause?: string;
  readonly limit: number;
}

interface Decision extends Target {
  readonly cause?: string;
  readonly data?: string;
  readonly reason?: string;
  readonly yes?: boolean;
}

type Action = 'retry' | 'discard';

const ERROR_LENGTH = 80;
const SHOWN_EXAMPLES = 10;

export const define: Define = (command, terminal) => {
  command.addHelpText(
    'after',
    examples(
      'baton incidents',
      'baton incidents retry ID --data @fixed.json',
      'baton incidents discard --cause CAUSE --reason "test data"',
    ),
  );
  const sub = (name: string, summary: string): Command =>
    withTarget(command.command(name, { isDefault: name === 'list' }).description(summary));
  const decision = (action: Action, summary: string): Command =>
    sub(action, summary)
      .argument('[id]', "the incident's id")
      .option('--cause <cause>', 'the incidents of this cause that are open now, in place of an id')
      .addOption(yesOption())
      .action((id: string | undefined, options: Decision) => decide(action, id, options, terminal));

  sub('list', 'List open incidents, the oldest first')
    .option('--resolved', 'list resolved ones, the newest first')
    .option('--subscriber <id>', 'only those of this subscriber')
    .option('--cause <cause>', 'only those of this cause')
    .addOption(limitOption())
    .action((options: ListOptions) => list(options, terminal));
  sub('causes', 'Group the open incidents by cause').action((options: Target) => causes(options, terminal));
  sub('show', 'Show an incident with its event and its error')
    .argument('<id>', "the incident's id")
    .action((id: string, options: Target) => show(id, options, terminal));
  decision('retry', 'Run the event again, and let its key go on')
    .option('--data <data>', "the event's corrected data: JSON, @file, or - for standard input")
    .option('--reason <text>', 'why, for the record');
  decision('discard', 'Give the message up, and let its key go on. It says first what will follow').option(
    '--reason <text>',
    'why, for the record',
  );
};

async function list(options: ListOptions, terminal: Terminal): Promise<void> {
  const { subscriber, cause, limit } = options;
  const status = options.resolved ? 'resolved' : 'open';
  const all = listed<Incident>(await connect(options), '/incidents', 'incidents', {
    query: { status, subscriber, cause },
  });
  const { items: incidents, more } = await firstOf(all, limit);
  terminal.result({ incidents, more }, () => {
    if (incidents.length === 0) return terminal.print(`No ${status} incidents.`);
    terminal.table(
      ['ID', 'EVENT', 'LOG', 'HELD', 'ERROR'],
      incidents.map(({ id, event, stream, key, held, error }) => [
        id,
        event.type,
        shortened(logName({ stream, key }), 60),
        held,
        shortened(error.message, ERROR_LENGTH),
      ]),
    );
    if (more) terminal.note('There are more. Raise --limit, or see `baton incidents causes`.');
  });
}

async function causes(target: Target, terminal: Terminal): Promise<void> {
  const { causes } = await (await connect(target)).call<{ causes: Cause[] }>('GET', '/incident-causes');
  terminal.result({ causes }, () => {
    if (causes.length === 0) return terminal.print('No open incidents.');
    terminal.table(
      ['CAUSE', 'COUNT', 'SUBSCRIBER', 'ERROR'],
      causes.map(({ cause, count, subscriber, error }) => [
        cause,
        count,
        subscriber,
        shortened(error.message, ERROR_LENGTH),
      ]),
    );
  });
}

async function show(id: string, target: Target, terminal: Terminal): Promise<void> {
  const incident = await (await connect(target)).call<Incident>('GET', path`/incidents/${id}`);
  const { event, error, resolution, aftermath, run } = incident;
  const fields = {
    status: resolution ? `resolved (${resolution.action}) by ${resolution.by} at ${resolution.time}` : 'open',
    ...(aftermath && {
      afterwards: aftermath.state === 'failed' ? `failed again as ${aftermath.incident}` : aftermath.state,
    }),
    subscriber: incident.subscriber,
    ...(run && { run: `${run.workflow}/${run.key}` }),
    event: `${event.type} in ${logName(incident)}`,
    ...(event.caller && { caller: JSON.stringify(event.caller) }),
    data: JSON.stringify(event.data),
    error: `${error.name}: ${error.message}`,
    cause: incident.cause,
    attempts: incident.attempts,
    held: incident.held,
    opened: incident.openedAt,
  };
  terminal.result(incident, () => {
    for (const [name, value] of Object.entries(fields))
      terminal.print(['dim', name.padEnd(12)], String(value));
    for (const frame of error.stack?.split('\n').slice(1) ?? []) terminal.print(['dim', frame]);
  });
}

async function decide(
  action: Action,
  id: string | undefined,
  options: Decision,
  terminal: Terminal,
): Promise<void> {
  const { cause, reason } = options;
  if (cause !== undefined && id === undefined) return decideAll(action, cause, options, terminal);
  if (cause !== undefined || id === undefined)
    throw new BatonError(
      'usage',
      "Give either an incident's id or --cause. `baton incidents` lists the ids.",
    );
  const data = options.data === undefined ? undefined : await dataOf(options.data, terminal);
  if (data !== undefined) assertJson(data, 'data');
  const api = await connect(options);
  const route = path`/incidents/${id}`;
  const { event, stream, key, ifDiscarded = '' } = await api.call<Incident>('GET', route);
  const what = `${event.type} of ${logName({ stream, key })}`;
  if (action === 'discard') await terminal.confirm(`${ifDiscarded} Discard ${what}?`.trim(), options);
  const answer = await api.call('POST', `${route}/${action}`, { body: { data, reason } });
  terminal.result(answer, `${action === 'retry' ? 'Retrying' : 'Discarded'} ${what}.`);
}

async function decideAll(
  action: Action,
  cause: string,
  options: Decision,
  terminal: Terminal,
): Promise<void> {
  if (options.data !== undefined)
    throw new BatonError('usage', '--data corrects one incident, so it needs an id.');
  const api = await connect(options);
  const route = path`/incident-causes/${cause}`;
  const preview = await api.call<CausePreview>('GET', route);
  const { ids, subscriber, more } = preview;
  if (!options.yes) showPreview(action, preview, terminal);
  const verb = action === 'retry' ? 'Retry' : 'Discard';
  await terminal.confirm(`${verb} ${counted(ids.length, 'incident')} of ${subscriber}?`, options);
  const body = { ids, reason: options.reason };
  const started = await api.call<BulkJob>('POST', `${route}/${action}`, { body });
  const job = await finished(api, started, terminal, 'incidents');
  terminal.result(job, reportOf(job));
  if (more) terminal.note('More incidents of this cause are open. Run the command again for them.');
}

function showPreview(action: Action, preview: CausePreview, terminal: Terminal): void {
  const shown = preview.examples.slice(0, SHOWN_EXAMPLES);
  for (const { key, error, data } of shown)
    terminal.note([key, error, data].map((text) => shortened(text, ERROR_LENGTH)).join('  '));
  const others = preview.ids.length - shown.length;
  if (others > 0) terminal.note(`And ${others} more, whose values may differ.`);
  if (action === 'discard') for (const effect of effectsOf(preview)) terminal.note(effect);
}
