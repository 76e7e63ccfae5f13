import { Command, Option } from 'commander';
import { transport } from '../../lib/client/index.ts';
import { smoke } from './checks.ts';

const program = new Command('npm run smoke --')
  .description(
    "Plays the reference app's flows against a deployment. Its events stay in that deployment's logs.",
  )
  .argument('<url>', "the API's address")
  .option('--sigv4', 'sign requests for IAM (the default for an API Gateway address)')
  .addOption(new Option('--token <jwt>', 'for a stage with `serviceJwt`').env('BATON_TOKEN'))
  .parse();

try {
  let failed = false;
  for await (const { name, ms, error } of smoke(
    transport({ url: program.args[0] as string, ...program.opts() }),
  )) {
    console.log(`${error ? 'FAILED' : 'ok    '} ${name} (${Math.round(ms)} ms)`);
    if (error) console.log(error.message.replace(/^/gm, '       '));
    failed ||= error !== undefined;
  }
  process.exitCode = failed ? 1 : 0;
} catch (error) {
  program.error((error as Error).message);
}
