import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { App } from 'aws-cdk-lib';
import { Baton } from 'baton-events/cdk';

const PROCESSORS_IN_A_DOMAIN = 10;

function writeApp(folder: string, domains: number): void {
  for (let domain = 0; domain < domains; domain++) {
    const write = (file: string, ...lines: string[]) =>
      writeFileSync(join(folder, `d${domain}`, file), lines.join('\n'));
    mkdirSync(join(folder, `d${domain}`), { recursive: true });
    write(
      'messages.ts',
      "import { domain } from 'baton-events';",
      "import * as z from 'zod/mini';",
      `export const Seen = domain('d${domain}').event('Seen${domain}', { stream: 's${domain}', data: z.object({}), open: true });`,
    );
    for (let number = 0; number < PROCESSORS_IN_A_DOMAIN; number++) {
      write(
        `p${number}.ts`,
        "import { processor } from 'baton-events';",
        "import { Seen } from './messages.ts';",
        'export default processor({ on: [Seen], handle() {} });',
      );
    }
  }
}

async function secondsFor(domains: number): Promise<number> {
  // Inside the repository, where the app's imports resolve.
  const cache = fileURLToPath(new URL('../../../.cache/', import.meta.url));
  mkdirSync(cache, { recursive: true });
  const root = mkdtempSync(join(cache, 'synth-'));
  try {
    writeApp(join(root, 'app'), domains);
    const start = performance.now();
    const app = new App({ outdir: join(root, 'out') });
    await Baton.load(app, 'Baton', { folder: join(root, 'app') });
    app.synth();
    return Math.round((performance.now() - start) / 100) / 10;
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

/** Loading, bundling, synthesizing and validating an app. */
export default async function (): Promise<Record<string, number | string>> {
  return {
    'seconds for 10 processors': await secondsFor(1),
    'seconds for 100 processors': await secondsFor(10),
  };
}
