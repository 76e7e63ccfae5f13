import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { BatonError } from '../../model/errors.ts';
import { installed, manifestOf } from '../source/installed.ts';

/** Copies installed packages, with all that they depend on, into a function's folder. */
export function copyPackages(names: readonly string[], appFolder: string, target: string): void {
  const missing = names.find((name) => !installed(name, appFolder));
  if (missing) throw new BatonError('wiring', `lambda.unbundled names ${missing}, which is not installed`);
  place(names, appFolder, target, new Map());
}

/** `visible` has the installed folder of each package that Node would already find from `target`. */
function place(
  names: readonly string[],
  from: string,
  target: string,
  visible: ReadonlyMap<string, string>,
): void {
  const needed = names.flatMap((name): [string, string][] => {
    const source = installed(name, from);
    return source && visible.get(name) !== source ? [[name, source]] : [];
  });
  const visibleBelow = new Map([...visible, ...needed]);
  for (const [name, source] of needed) {
    const copy = join(target, 'node_modules', name);
    cpSync(source, copy, {
      recursive: true,
      dereference: true,
      filter: (path) => path !== join(source, 'node_modules'),
    });
    const manifest = manifestOf(source);
    const all = { ...manifest.dependencies, ...manifest.optionalDependencies, ...manifest.peerDependencies };
    place(Object.keys(all), source, copy, visibleBelow);
  }
}
