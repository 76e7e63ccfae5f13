import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export interface PackageInfo {
  readonly name: string;
  readonly version: string;
  readonly dependencies: Readonly<Record<string, string>>;
  readonly devDependencies: Readonly<Record<string, string>>;
}

const here = fileURLToPath(import.meta.url);

/** This package's folder, whether the code runs from the source or from `dist/`. */
export const packageRoot = resolve(here, here.endsWith('.ts') ? '../../..' : '../../../..');

export function packageInfo(): PackageInfo {
  return JSON.parse(readFileSync(join(packageRoot, 'package.json'), 'utf8'));
}
