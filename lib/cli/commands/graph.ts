import { Option } from 'commander';
import { BatonError } from '../../model/errors.ts';
import type { AppMap } from '../../ops/flows/types.ts';
import { connect, type Target, withTarget } from '../connection.ts';
import { asyncApiOf } from '../graph/asyncapi.ts';
import { mermaidOf } from '../graph/mermaid.ts';
import { appOption, examples } from '../options.ts';
import type { Define } from '../program.ts';

interface Options extends Target {
  readonly app: string;
  readonly format: 'mermaid' | 'asyncapi';
  readonly domain?: string;
}

export const define: Define = (command, terminal) => {
  command
    .description("Draw the app's wiring: that of its folder or, with --url or --stage, of a running app.")
    .addOption(
      new Option('--format <format>', 'what to print').choices(['mermaid', 'asyncapi']).default('mermaid'),
    )
    .option('--domain <name>', 'only this domain, and the messages that it uses')
    .addOption(appOption());
  withTarget(command)
    .addHelpText('after', examples('baton graph > app.mmd', 'baton graph --format asyncapi > asyncapi.json'))
    .action(async (options: Options) => {
      const whole =
        (options.url ?? options.stage)
          ? await (await connect(options)).call<AppMap>('GET', '/app')
          : await mapOfFolder(options.app);
      const map = options.domain === undefined ? whole : partOf(whole, options.domain);
      const document = options.format === 'asyncapi' ? asyncApiOf(map) : undefined;
      terminal.result(
        document ?? map,
        document ? JSON.stringify(document, null, 2).split('\n') : mermaidOf(map),
      );
    });
};

async function mapOfFolder(folder: string): Promise<AppMap> {
  const { loadApp } = await import('../../toolchain/load-app.ts');
  const { planApp } = await import('../../compose/plan.ts');
  const { mapOf } = await import('../../ops/flows/routes.ts');
  const app = await loadApp(folder);
  return mapOf({ app, plan: planApp(app) });
}

function partOf(map: AppMap, name: string): AppMap {
  if (!map.domains.includes(name))
    throw new BatonError('usage', `There is no domain ${name}. The app has: ${map.domains.join(', ')}.`);
  const nodes = map.nodes.filter(({ domain }) => domain === name);
  const used = new Set(nodes.flatMap(({ on, emits }) => [...on, ...emits]));
  const messages = map.messages.filter(({ domain, type }) => domain === name || used.has(type));
  const domains = map.domains.filter(
    (other) => other === name || messages.some(({ domain }) => domain === other),
  );
  const apps = map.apps?.filter(({ shares, remote }) =>
    nodes.some(({ id }) => id === remote || shares.includes(id)),
  );
  return { ...map, domains, nodes, messages, apps };
}
