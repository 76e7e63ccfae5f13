import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { ItemKey } from '../../core/ports/ports.ts';
import { BatonError } from '../../model/errors.ts';
import { checkRestored, type Gap, type RestoreReport } from '../../targets/aws/restore/check.ts';
import { readHome, recordHome } from '../../targets/aws/restore/home.ts';
import { awsPorts, systemBase } from '../../targets/aws/runtime.ts';
import { dynamoStore } from '../../targets/aws/store.ts';
import { examples, jsonOption } from '../options.ts';
import type { Define } from '../program.ts';
import { counted } from '../text.ts';

interface Options {
  readonly accept?: boolean;
  readonly profile?: string;
  readonly region?: string;
}

export const define: Define = (command, terminal) => {
  command
    .argument('<table>', 'the restored table')
    .option('--accept', 'allow a deploy onto the table although some transactions cannot be completed')
    .option('--profile <profile>', 'the AWS profile')
    .option('--region <region>', 'the AWS region')
    .addOption(jsonOption())
    .addHelpText('after', examples('baton check-restore baton-prod-restored'))
    .action(async (table: string, { accept, profile, region }: Options) => {
      const client = new DynamoDBClient({ profile, region, maxAttempts: 10 });
      const naming = { table, prefix: '', bucket: '', queueUrl: '', machineArn: '' };
      const ports = { ...awsPorts(naming, {}), store: dynamoStore(naming, systemBase, client) };
      const original = await readHome(ports);
      if (original === undefined || original === table) {
        const reason = original
          ? 'it is in use, or has been checked'
          : 'no deploy of 0.2.0 or later has used it';
        return terminal.result({ checked: 0 }, `${table} is not checked: ${reason}.`);
      }
      const report = await checkRestored(client, table, original);
      const isRefused = report.broken.length > 0 && !accept;
      if (!isRefused) await recordHome(ports, table);
      terminal.result(report, linesOf(report, original));
      if (!isRefused) return;
      const message = `${table} holds transactions that cannot be completed. Restore to another time, or run this again with --accept.`;
      throw new BatonError('unsafe-deploy', message);
    });
};

function linesOf({ checked, mended, broken, deleted }: RestoreReport, original: string): string[] {
  const nameOf = ({ pk, sk }: ItemKey): string => `${pk} ${sk}`;
  const gapOf = ({ missing, beside, time }: Gap): string =>
    `${missing ? nameOf(missing) : 'an item'}, written with ${nameOf(beside)} at ${time}`;
  return [
    `Checked ${counted(checked, 'item')} of the last transactions.`,
    ...mended.map((key) => `Copied from ${original}: ${nameOf(key)}`),
    ...deleted.map((gap) => `In neither table, so probably deleted since: ${gapOf(gap)}`),
    ...broken.map((gap) => `Missing: ${gapOf(gap)}`),
  ];
}
