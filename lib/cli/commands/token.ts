import { isRecord } from '../../core/contracts/basic-checks.ts';
import { BatonError } from '../../model/errors.ts';
import { connect, type Target } from '../connection.ts';
import { dataOf } from '../input.ts';
import { examples, jsonOption, wholeNumber } from '../options.ts';
import type { Define } from '../program.ts';

interface Options extends Pick<Target, 'url'> {
  readonly seconds: number;
}

interface Issued {
  readonly token: string;
  readonly caller: object;
  readonly expiresAt: string;
}

export const define: Define = (command, terminal) => {
  command
    .argument('<subject>', "who signs in: the token's `sub`")
    .argument('[claims]', 'more claims, as JSON, @file, or - for standard input', '{}')
    .option('--seconds <seconds>', 'how long it lasts', wholeNumber(1), 86_400)
    .option('--url <url>', 'the local server (default: $BATON_URL, or where `baton dev` listens)')
    .addOption(jsonOption())
    .addHelpText('after', examples('baton token ada', `baton token cleo '{"role":"clerk"}'`))
    .action(async (sub: string, text: string, { url, seconds }: Options) => {
      const claims = await dataOf(text, terminal);
      if (!isRecord(claims)) throw new BatonError('usage', 'claims: must be a JSON object');
      const api = await connect({ url });
      const body = { claims: { ...claims, sub }, seconds };
      const issued = await api.call<Issued>('POST', '/local-tokens', { body, repeatable: true });
      terminal.result(issued, () => {
        terminal.print(issued.token);
        terminal.note(
          `Signs in as ${JSON.stringify(issued.caller)} until ${issued.expiresAt}, on this server only.`,
        );
      });
    });
};
