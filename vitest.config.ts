import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const lib = fileURLToPath(new URL('./lib', import.meta.url));

/** Suites that are slow, or need something beside Node, are named `*.{name}.test.ts` and run by a script of their own. */
const slowSuites = ['process', 'simulation', 'aws', 'postgres', 'browser', 'package', 'upgrade'];
const slow = slowSuites.map((name) => `test/**/*.${name}.test.ts`);

/** These synthesize or bundle, and each loads the CDK anew. They are a slow suite too. */
const cdk = 'test/{targets/cdk,ops/cost}/*.test.ts';

/** These replace modules, so they cannot share them with other files. */
const mocking = [
  'test/core/deploy/{check,kept-progress,unchecked-changes}.test.ts',
  'test/features/views/hotswap.test.ts',
  'test/features/workflows/{added-waits,fan-out-queue}.test.ts',
];

/** These need only Node, but each takes over a second, so together they would keep `npm test` well past a minute. */
const long = [
  'test/behaviour/erasure-{leftovers,quotes}.test.ts',
  'test/cli/{commands,erase,graph,transfer}.test.ts',
  'test/client/client.test.ts',
  'test/core/{debounce,incidents,limits,limits-cost,order,recent-work,values,whole-requests}.test.ts',
  'test/features/aggregates/{aggregate,at-once}.test.ts',
  'test/features/live/watchers.test.ts',
  'test/features/remotes/{crossing,late-history,repeats}.test.ts',
  'test/features/topics/{pull,topics}.test.ts',
  'test/features/views/{batch,erasure,rebuild}.test.ts',
  'test/features/workflows/{deadlines,erasure,expiry,fan-out,first-stored,machine}.test.ts',
  'test/http/input.test.ts',
  'test/ops/erasure/{any-run,changed-declarations,changed-lists,constants,equal-values,finding,in-flight,lost-quotes,null-replies,other-apps,other-people,own-runs,quotes,shared-runs}.test.ts',
  'test/ops/flows/features.test.ts',
  'test/targets/embedded/item-cache.test.ts',
  'test/testing/simulate.test.ts',
];

export default defineConfig({
  resolve: {
    alias: [
      { find: /^baton-events$/, replacement: `${lib}/index.ts` },
      { find: /^baton-events\/cdk$/, replacement: `${lib}/targets/cdk/index.ts` },
      { find: /^baton-events\/(\w+)$/, replacement: `${lib}/$1/index.ts` },
    ],
  },
  test: {
    // No client may look for real credentials or a real endpoint.
    env: {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_REGION: 'us-east-1',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
      CDK_DISABLE_CLI_TELEMETRY: 'true',
      CDK_DISABLE_VERSION_CHECK: 'true',
    },
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 15_000 } },
    projects: [
      // Loading the engine once for many files is most of what keeps these quick.
      {
        extends: true,
        test: {
          name: 'quick',
          include: ['test/**/*.test.ts'],
          exclude: [...slow, ...long, cdk, ...mocking],
          isolate: false,
        },
      },
      { extends: true, test: { name: 'quick-isolated', include: mocking, exclude: slow } },
      { extends: true, test: { name: 'long', include: long, isolate: false } },
      { extends: true, test: { name: 'cdk', include: [cdk], exclude: slow } },
      ...slowSuites.map((name) => ({
        extends: true as const,
        test: { name, include: [`test/**/*.${name}.test.ts`], testTimeout: 600_000, hookTimeout: 600_000 },
      })),
    ],
  },
});
