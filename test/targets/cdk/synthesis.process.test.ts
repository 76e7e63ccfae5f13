import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { Baton } from 'baton-events/cdk';
import { expect, it, vi } from 'vitest';
import { inShop, project, sold } from '../../support/project.ts';

it('synthesizes a handler with a file beside it, and names each function that would die as it loads', async () => {
  vi.stubEnv('CDK_VALIDATION', 'false');
  vi.stubEnv('MAIL_HOST', 'mail.example');
  async function synth(code: string) {
    const { root, folder } = project({
      'lambdas/shop/messages.ts': sold(),
      'lambdas/shop/letter.txt': 'Welcome',
      'lambdas/shop/mail.ts': inShop(`${code}; export default processor({ on: [Sold], handle() {} });`),
    });
    const app = new App({ outdir: join(root, 'cdk.out') });
    await Baton.load(app, 'Baton', { folder });
    return app.synth().stacks.length;
  }
  expect(await synth("import fs from 'fs'; fs.readFileSync(new URL('./letter.txt', import.meta.url))")).toBe(
    3,
  );
  await expect(synth("if (!process.env.MAIL_HOST) throw new Error('no host')")).rejects.toThrow(
    /shop.mail would fail as it loads on Lambda: Error: no host/,
  );
});
