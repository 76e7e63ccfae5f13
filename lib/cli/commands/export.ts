import { setTimeout as sleep } from 'node:timers/promises';
import type { Transport } from '../../client/transport.ts';
import { listed } from '../../client/transport.ts';
import { isBatonError } from '../../model/errors.ts';
import type { Line } from '../../ops/transfer/lines.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { examples, yesOption } from '../options.ts';
import { writeOutput } from '../output.ts';
import type { Define } from '../program.ts';
import { progressBar } from '../progress.ts';
import type { Terminal } from '../terminal.ts';
import { counted, printable } from '../text.ts';

const CHUNK_CHARACTERS = 65_536;

/**
 * How often an export is tried, and how long it waits between tries, while the app is still handling recent messages.
 */
const BUSY = { tries: 4, ms: 500 };

interface Options extends Target {
  readonly yes?: boolean;
  readonly leaveUnfinished?: boolean;
}

interface Counts {
  events: number;
  openIncidents: number;
  runsInFlight: number;
}

export const define: Define = (command, terminal) => {
  command
    .argument('[file]', 'where to write, or - for standard output', '-')
    .option('--leave-unfinished', 'export although the app has work that an import would not go on with')
    .addOption(yesOption());
  withTarget(command)
    .addHelpText(
      'after',
      examples(
        'baton export events.jsonl',
        'baton export --stage prod --leave-unfinished | gzip > prod.jsonl.gz',
      ),
    )
    .action(async (file: string, options: Options) => {
      const counts: Counts = { events: 0, openIncidents: 0, runsInFlight: 0 };
      const text = exportWhenIdle(await connect(options), options, counts, terminal);
      await writeOutput(file, text, terminal, options);
      if (file !== '-') terminal.result(counts, `Exported ${counted(counts.events, 'event')} to ${file}.`);
      const { openIncidents, runsInFlight } = counts;
      if (!options.leaveUnfinished || openIncidents + runsInFlight === 0) return;
      const work = `${counted(openIncidents, 'open incident')} and ${counted(runsInFlight, 'workflow run')} in flight`;
      terminal.note(
        `The app has ${work}. Their events are exported, but an import does not go on with that work.`,
      );
    });
};

/** Restarts the export while the app is busy, as long as none of the export has been written. */
async function* exportWhenIdle(...input: Parameters<typeof exportChunks>): AsyncGenerator<string> {
  for (let tries = 1, written = false; ; tries++) {
    try {
      for await (const chunk of exportChunks(...input)) {
        written = true;
        yield chunk;
      }
      return;
    } catch (error) {
      if (written || tries === BUSY.tries || !isBatonError(error, 'app-busy')) throw error;
      await sleep(BUSY.ms);
    }
  }
}

async function* exportChunks(
  api: Transport,
  { leaveUnfinished }: Options,
  counts: Counts,
  terminal: Terminal,
): AsyncGenerator<string> {
  const bar = progressBar(terminal, 'events');
  const query = { unfinished: leaveUnfinished ? 'leave' : undefined };
  let chunk = '';
  counts.events = 0;
  try {
    for await (const line of listed<Line>(api, '/export', 'lines', { query })) {
      if (line.kind === 'event') counts.events++;
      if (line.kind === 'end') {
        counts.openIncidents = line.openIncidents;
        counts.runsInFlight = line.runsInFlight;
      }
      chunk += `${printable(JSON.stringify(line))}\n`;
      if (chunk.length < CHUNK_CHARACTERS) continue;
      bar.update(counts.events);
      yield chunk;
      chunk = '';
    }
  } finally {
    bar.stop();
  }
  yield chunk;
}
