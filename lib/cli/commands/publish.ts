import type { Transport } from '../../client/transport.ts';
import { isRecord } from '../../core/contracts/basic-checks.ts';
import { assertJson } from '../../core/contracts/storable.ts';
import { required } from '../../core/ports/required.ts';
import type { Receipt } from '../../core/publish/publication.ts';
import { BatonError } from '../../model/errors.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { dataOf, sourceOf } from '../input.ts';
import { examples } from '../options.ts';
import type { Define } from '../program.ts';
import type { Terminal } from '../terminal.ts';
import { counted } from '../text.ts';
import { upload } from '../upload.ts';

interface Options extends Target {
  readonly file?: string;
  readonly key?: string;
  readonly id?: string;
  readonly topic?: string[];
  readonly at?: string;
}

export const define: Define = (command, terminal) => {
  command
    .argument('[type]', "the event's type")
    .argument('[data]', 'JSON, @file, or - for standard input')
    .option('--key <key>', "the log's key, for a type that has none in its data")
    .option('--id <id>', 'makes it count once, however often it is published')
    .option('--topic <topic>', 'a topic to send it to; may be repeated', (name, all: string[] = []) => [
      ...all,
      name,
    ])
    .option('--at <time>', 'deliver it at this ISO 8601 time')
    .option(
      '--file <file>',
      'publish JSON Lines or a JSON array of { type, data, id?, key?, topics?, deliverAt? }',
    );
  withTarget(command)
    .addHelpText(
      'after',
      examples(
        `baton publish PriceChanged '{"symbol":"MSFT","cents":41200}'`,
        'baton publish --file events.jsonl',
      ),
    )
    .action(async (type: string | undefined, data: string | undefined, options: Options) => {
      const { file, key, id, topic: topics, at: deliverAt } = options;
      if (file !== undefined && !(type ?? key ?? id ?? topics ?? deliverAt))
        return publishFile(await connect(options), file, terminal);
      if (file !== undefined || data === undefined)
        throw new BatonError('usage', 'Give a type and its data, or --file alone.');
      const event = { type, data: await dataOf(data, terminal), key, id, topics, deliverAt };
      assertJson(event.data, 'data');
      const receipts = await post(await connect(options), event);
      const receipt = required(receipts[0], 'the receipt of the event');
      terminal.result(receipt, () =>
        terminal.print(receipt.duplicate ? 'Already published: ' : 'Published: ', receipt.id),
      );
    });
};

async function post(api: Transport, body: unknown): Promise<Receipt[]> {
  const repeatable = [body].flat().every((event) => isRecord(event) && (event.id ?? null) !== null);
  return (await api.call<{ events: Receipt[] }>('POST', '/events', { body, repeatable })).events;
}

async function publishFile(api: Transport, file: string, terminal: Terminal): Promise<void> {
  const counts = { published: 0, duplicates: 0 };
  const source = await sourceOf(file, terminal);
  await upload(source, terminal, {
    check(value, path) {
      if (!isRecord(value) || typeof value.type !== 'string' || value.data === undefined)
        throw new BatonError('invalid-request', `${path}: an event is an object with a type and data`);
      for (const [name, field] of Object.entries(value)) assertJson(field, `${path}: ${name}`);
    },
    async send(events) {
      for (const { duplicate } of await post(api, events)) counts[duplicate ? 'duplicates' : 'published']++;
    },
  });
  const { published, duplicates } = counts;
  if (published + duplicates === 0) throw new BatonError('no-events', `${source.name} holds no events`);
  terminal.result(counts, `Published ${counted(published, 'event')}. Known already: ${duplicates}.`);
}
