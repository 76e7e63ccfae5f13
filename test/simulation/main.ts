import { Command, InvalidArgumentError, Option } from 'commander';
import { FAULTS } from '../../lib/testing/simulation/faults.ts';
import { SimulationFailure, simulator } from '../../lib/testing/simulation/simulate.ts';
import { describeGenerated, runGenerated } from './generated/run.ts';
import { systems } from './systems.ts';

function wholeNumber(min: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= min) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min}.`);
  };
}

const {
  from,
  seeds,
  system,
  generated,
  faults: only,
  keepGoing,
  trace,
} = new Command('simulate')
  .description('Runs the reference systems under seeded faults. The seeds take the systems in turn.')
  .option('--from <seed>', 'the first seed', wholeNumber(0), 1)
  .option('--seeds <count>', 'how many seeds to run', wholeNumber(1), 1000)
  .addOption(new Option('--system <name>', 'give every seed to one system').choices(Object.keys(systems)))
  .addOption(new Option('--generated', 'run an app that each seed generates').conflicts('system'))
  .addOption(new Option('--faults <names...>', 'allow only these faults').choices(FAULTS))
  .option('--keep-going', 'do not stop at the first violation')
  .option('--trace', 'print all that happened before a violation')
  .parse()
  .opts();

const names: string[] = system ? [system] : Object.keys(systems);
const runners = generated
  ? [{ name: 'generated', flags: '--generated', run: (seed: number) => runGenerated(seed, only) }]
  : await Promise.all(
      names.map(async (name) => ({
        name,
        flags: `--system ${name}`,
        run: await simulator(systems[name].app, { ...systems[name], faults: only }),
      })),
    );
const faults: Record<string, number> = {};
const started = performance.now();
let violations = 0;
let count = 0;

for (; count < seeds && (keepGoing || violations === 0); count++) {
  if (count > 0 && count % 1000 === 0) console.error(`${count} of ${seeds}...`);
  const seed = from + count;
  const { name, flags, run } = runners[seed % runners.length];
  const result = await run(seed);
  for (const [fault, times] of Object.entries(result.faults)) faults[fault] = (faults[fault] ?? 0) + times;
  if (!result.violation) continue;
  violations++;
  const failure = new SimulationFailure(seed, result.violation, result.trace);
  if (trace) console.error(failure.fullTrace());
  if (generated) console.error(`${describeGenerated(seed)}\n`);
  console.error(`${name}: ${failure.message}`);
  console.error(
    `npm run simulate -- ${flags} --from ${seed} --seeds 1 --trace${only ? ` --faults ${only.join(' ')}` : ''}\n`,
  );
}

const struck = Object.entries(faults).sort();
const seconds = ((performance.now() - started) / 1000).toFixed(1);
console.log(`Systems: ${runners.map(({ name }) => name).join(', ')}`);
console.log(`Faults: ${struck.map(([fault, times]) => `${times} ${fault}`).join(', ')}`);
console.log(`${count} seeds run from ${from} in ${seconds} s, ${violations} violations`);
process.exitCode = violations > 0 ? 1 : 0;
