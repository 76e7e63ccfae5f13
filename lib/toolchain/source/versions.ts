import { isBuiltin } from 'node:module';
import type { Plugin } from 'esbuild';
import { getOrCreate } from '../../core/ports/get-or-create.ts';
import { installed, isInstalled, manifestOf, packagesAround } from './installed.ts';

/** A dependency that does not come from a registry can change and keep its version. */
const UNVERSIONED = /^(?!npm:|catalog:).*[:/]/;

/**
 * Leaves published packages out of a build, since their versions stand for their code. Workspace packages, `paths` and
 * `imports` are bundled. For each import that is left out, the plugin adds the versions behind it to `versions`.
 */
export function publishedPackages(versions: Map<string, Set<string>>): Plugin {
  const inner = Symbol();
  const known = new Map<string, string>();
  return {
    name: 'published-packages',
    setup(build) {
      build.onResolve({ filter: /^[^./]/ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
        if (pluginData === inner) return undefined;
        const name = path.split('/', path.startsWith('@') ? 2 : 1).join('/');
        // Baton's releases do not change what a fold gives.
        if (name === 'baton-events' || isBuiltin(path)) return { path, external: true };
        const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: inner });
        const folder = installed(name, resolveDir);
        const isPublished = folder && isInstalled(found.path) && isVersioned(name, folder, resolveDir);
        if (found.errors.length === 0 && !isPublished) return undefined;
        if (folder) {
          const version = getOrCreate(known, folder, () => versionsBehind(folder));
          getOrCreate(versions, path, () => new Set()).add(version);
        }
        return { path, external: true };
      });
    },
  };
}

function isVersioned(name: string, folder: string, importerFolder: string): boolean {
  const ranges = packagesAround(importerFolder)
    .map(manifestOf)
    .map(({ dependencies, devDependencies }) => dependencies?.[name] ?? devDependencies?.[name] ?? '');
  const manifest = manifestOf(folder);
  return Boolean(manifest.version) && !manifest.private && !ranges.some((range) => UNVERSIONED.test(range));
}

/** The versions of a package and all its dependencies. Optional ones differ between machines, and are left out. */
function versionsBehind(first: string): string {
  const folders = new Set([first]);
  const versions = [];
  for (const folder of folders) {
    const { version, dependencies = {} } = manifestOf(folder);
    versions.push(version);
    for (const name of Object.keys(dependencies)) folders.add(installed(name, folder) ?? first);
  }
  return versions.join(' ');
}
