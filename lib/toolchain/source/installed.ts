import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';

export interface Manifest {
  readonly name?: string;
  readonly version?: string;
  readonly private?: boolean;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly devDependencies?: Readonly<Record<string, string>>;
  readonly optionalDependencies?: Readonly<Record<string, string>>;
  readonly peerDependencies?: Readonly<Record<string, string>>;
}

/** The real folder of the package that an import from the folder `from` would find. */
export function installed(name: string, from: string): string | undefined {
  const folders = createRequire(join(from, 'index.js')).resolve.paths(`${name}/package.json`) ?? [];
  const found = folders.map((folder) => join(folder, name)).find(isPackage);
  return found && realpathSync(found);
}

export function manifestOf(folder: string): Manifest {
  return JSON.parse(new TextDecoder().decode(readFileSync(join(folder, 'package.json'))));
}

/** The packages that a folder is in, the nearest first. */
export function packagesAround(folder: string): string[] {
  const outer = dirname(folder) === folder ? [] : packagesAround(dirname(folder));
  return isPackage(folder) ? [folder, ...outer] : outer;
}

/** Whether a real path is in an installed package. The real path of a workspace package is outside `node_modules`. */
export function isInstalled(path: string): boolean {
  return path.split(sep).includes('node_modules');
}

function isPackage(folder: string): boolean {
  return existsSync(join(folder, 'package.json'));
}
