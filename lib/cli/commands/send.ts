import { randomUUID } from 'node:crypto';
import { post } from '../../client/commands.ts';
import { path } from '../../client/transport.ts';
import { assertJson } from '../../core/contracts/storable.ts';
import { limits } from '../../core/ports/limits.ts';
import { BatonError } from '../../model/errors.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { dataOf } from '../input.ts';
import { examples, wholeNumber } from '../options.ts';
import type { Define } from '../program.ts';

interface Options extends Target {
  readonly key?: string;
  readonly idempotencyKey?: string;
  readonly expectedVersion?: number;
  readonly wait: number;
}

export const define: Define = (command, terminal) => {
  command
    .argument('<command>', "the command's type")
    .argument('[data]', 'JSON, @file, or - for standard input', '{}')
    .option('--key <key>', "the aggregate's key, for a command that has none in its data")
    .option('--idempotency-key <text>', 'makes it count once, however often it is sent')
    .option('--expected-version <sequence>', 'refuse it unless the log ends here', wholeNumber(0))
    .option(
      '--wait <seconds>',
      'how long to wait for the reply; 0 does not wait',
      wholeNumber(0),
      limits.waitSeconds,
    );
  withTarget(command)
    .addHelpText(
      'after',
      examples(`baton send Join '{"memberId":"m1","email":"ada@example.com","name":"Ada"}'`),
    )
    .action(async (type: string, data: string, options: Options) => {
      const { key, expectedVersion, wait, idempotencyKey = randomUUID() } = options;
      if (!/^[ -~]+$/.test(idempotencyKey))
        throw new BatonError('usage', '--idempotency-key: must be printable ASCII, and not empty');
      const body = await dataOf(data, terminal);
      assertJson(body, 'data');
      const api = await connect(options);
      const end = Date.now() + wait * 1000;
      let answer = await post(api, { type }, body, { idempotencyKey, key, expectedVersion }, { wait });
      const { correlationId } = answer.body;
      while (answer.status === 202 && Date.now() < end) {
        const query = { wait: Math.ceil((end - Date.now()) / 1000) };
        answer = await api.exchange('GET', path`/replies/${correlationId}`, { query });
      }
      const follow = `baton flow ${correlationId}`;
      if (answer.status === 202 && wait > 0)
        throw new BatonError('no-reply', `The command is stored, and has no reply yet. See why: ${follow}`);
      terminal.result(answer.body, () => {
        const { result = null } = answer.body;
        terminal.print(
          answer.status === 202 ? 'Stored.' : result === null ? 'Done.' : JSON.stringify(result),
        );
        terminal.note(`See what followed: ${follow}`);
      });
    });
};
