import { Option } from 'commander';
import { planApp } from '../../compose/plan.ts';
import { sum } from '../../core/ports/sum.ts';
import { declaredIn, monthlyBill, ratesOf } from '../../ops/cost/bill.ts';
import { REPLY_MS, RUN_SECONDS } from '../../ops/cost/traffic.ts';
import { loadApp } from '../../toolchain/load-app.ts';
import { appOption, examples, jsonOption, wholeNumber } from '../options.ts';
import type { Define } from '../program.ts';

interface Options {
  readonly app: string;
  readonly rate?: readonly string[];
  readonly bytes: number;
  readonly batch: number;
  readonly perKey: number;
  readonly watchers: number;
  readonly longPolls: number;
  readonly replyMs: number;
  readonly runSeconds: number;
  readonly waitingPercent: number;
  readonly fanOut: 'bus' | 'direct';
}

const QUOTAS_SHOWN = 3;

const amount = (value: number): string =>
  value.toLocaleString('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 2 });

export const define: Define = (command, terminal) =>
  void command
    .option('--rate <rate...>', 'messages a second: TYPE=N, or N spread evenly over all types')
    .option('--bytes <number>', "the size of a message's data", wholeNumber(1, 1024 * 1024), 500)
    .option(
      '--batch <number>',
      'messages in one invocation: 1 on a quiet queue, 10 on a busy one',
      wholeNumber(1, 10),
      1,
    )
    .option('--per-key <number>', 'messages in the life of one key', wholeNumber(1), 5)
    .option('--watchers <number>', 'connections to live views that are open at any time', wholeNumber(0), 0)
    .option('--long-polls <number>', 'long polls of topics that are open at any time', wholeNumber(0), 0)
    .option(
      '--reply-ms <number>',
      "how long a request waits for a processor's reply",
      wholeNumber(0, 25_000),
      REPLY_MS,
    )
    .option('--run-seconds <number>', "how long a workflow's run lasts", wholeNumber(1), RUN_SECONDS)
    .option(
      '--waiting-percent <number>',
      'how many messages wait at a limit, of 100 that have one',
      wholeNumber(0, 100),
      0,
    )
    .addOption(
      new Option('--fan-out <kind>', 'as the stage is deployed').choices(['bus', 'direct']).default('bus'),
    )
    .addOption(appOption())
    .addOption(jsonOption())
    .addHelpText(
      'after',
      examples('baton cost', 'baton cost --rate 100 --batch 10', 'baton cost --rate Requested=20 Paid=18'),
    )
    .action(async ({ app, rate = [], bytes, batch, perKey, fanOut, ...given }: Options) => {
      const loaded = await loadApp(app);
      const plan = planApp(loaded, { fanOut });
      const perSecond = ratesOf(plan, rate);
      const newKeysPerSecond = sum(Object.values(perSecond)) / perKey;
      const bill = monthlyBill(plan, {
        perSecond,
        newKeysPerSecond,
        dataBytes: bytes,
        batchSize: batch,
        ...declaredIn(loaded),
        ...given,
      });
      terminal.result(bill, () => {
        const rows = [
          ...Object.entries(bill.services).filter(([, cost]) => cost > 0),
          ['Total', bill.total] as const,
        ];
        const width = amount(bill.total).length;
        terminal.table(
          ['Service', 'Dollars a month'],
          rows.map(([name, cost]) => [name, amount(cost).padStart(width)]),
        );
        const nearest = bill.quotas.filter(({ used }) => used > 0).slice(0, QUOTAS_SHOWN);
        if (nearest.length > 0) {
          terminal.print();
          terminal.table(
            ['Nearest quotas', 'Used', 'Past it'],
            nearest.map(({ quota, used, limit, remedy }) => [
              quota,
              `${Math.ceil((100 * used) / limit)}%`,
              remedy,
            ]),
          );
        }
        terminal.note(
          "\nList prices of us-east-1 with the REST API, without storage, topics, reads of views, or the time of handlers' outside calls.",
        );
      });
    });
