// Changes to how Baton and the SDK load in a bundle. Each shortens a cold start.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Plugin } from 'esbuild';
import { isBatonOrSdk } from './as-written.ts';

const REQUIRED = 'required';

/**
 * An edit of one module of `@smithy/core`. An app's own clients may bring another version, which is left as it is if it
 * lacks the text. So the text must have every name that the replacement takes from the module.
 */
interface SdkEdit {
  readonly file: string;
  readonly text: string;
  readonly replacement: string;
  readonly imports?: string;
}

const SETTING_SEARCH =
  'return memoize(chain(fromEnv(environmentVariableSelector, envOptions), fromSharedConfigFiles(configFileSelector, configuration), fromStatic(defaultValue)));';

export const SDK_EDITS: readonly SdkEdit[] = [
  // All that a dynamic import reaches is kept whole and compiled twice, and this one reaches most of the SDK's core.
  {
    file: 'protocols/HttpProtocol.js',
    text: 'const { EventStreamSerde, eventStreamSerdeProvider } = await import("@smithy/core/event-streams");',
    replacement: '',
    imports: "import { EventStreamSerde, eventStreamSerdeProvider } from '@smithy/core/event-streams';",
  },
  // Each response is tested for being a web stream, and the first mention of that class loads Node's web streams.
  {
    file: 'serde/util-stream/stream-type-check.js',
    text: 'typeof ReadableStream === "function"',
    replacement: 'typeof stream?.getReader === "function"',
  },
  // A client has about a dozen settings. Each that is left at its default takes three exceptions and a look at `~/.aws`,
  // which Lambda does not have. The SDK's own search remains for a function that names such a file.
  {
    file: 'config/node-config-provider/configLoader.js',
    text: SETTING_SEARCH,
    replacement: `if (!process.env.AWS_CONFIG_FILE && !process.env.AWS_SHARED_CREDENTIALS_FILE)
      return memoize(async () => {
        try {
          const value = environmentVariableSelector(process.env, envOptions);
          if (value !== undefined) return value;
        } catch {}
        return fromStatic(defaultValue)();
      });
    ${SETTING_SEARCH}`,
  },
];

export const quickStart: Plugin = {
  name: 'quick-start',
  setup(build) {
    // Importing one of Node's modules reads all its exports. That loads Web Crypto and opens the standard
    // streams, for example, whether or not they are used.
    build.onResolve({ filter: /^node:/ }, ({ path, kind, importer }) =>
      kind === 'import-statement' && isBatonOrSdk(importer)
        ? { path, namespace: REQUIRED, sideEffects: false }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: REQUIRED }, ({ path }) => ({ contents: usedExportsOf(path) }));

    for (const { file, text, replacement, imports = '' } of SDK_EDITS) {
      const filter = new RegExp(`/@smithy/core/dist-es/submodules/${file}$`.replaceAll('/', '[\\\\/]'));
      build.onLoad({ filter }, ({ path }) => {
        const source = readFileSync(path, 'utf8');
        if (!source.includes(text)) return undefined;
        return { contents: `${imports}\n${source.replace(text, replacement)}` };
      });
    }
  },
};

/** A module that reads only those exports of one of Node's modules that the bundle uses. */
function usedExportsOf(name: string): string {
  const exports = Object.keys(createRequire(import.meta.url)(name)).map(
    (key) => `const _${key} = /* @__PURE__ */ (() => all.${key})(); export { _${key} as ${key} };`,
  );
  return [`const all = require(${JSON.stringify(name)});`, 'export default all;', ...exports].join('\n');
}
