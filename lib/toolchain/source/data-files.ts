import { readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, extname, isAbsolute, join, resolve } from 'node:path';
import type { Program } from 'acorn';
import { LOCK_FILE } from '../../ops/schemas/lock.ts';
import { type Path, pathsIn } from './paths.ts';
import { SOURCE_FILE } from './syntax.ts';

/** A file or a folder that a module may read. */
export interface DataPath {
  readonly path: string;
  /** What the path is relative to: the module, the working directory, or the root of the file system. */
  readonly from: 'module' | 'cwd' | 'root';
}

const NOT_DATA = ['node_modules', 'cdk.out', LOCK_FILE];

/** The paths that a module may read. If only the beginning of a path is known, the whole folder counts. */
export function dataPathsOf(program: Program, file: string): DataPath[] {
  return pathsIn(program, file).flatMap((found): DataPath[] => {
    const path = existing(found);
    const from = found.fromModule ? 'module' : isAbsolute(found.text) ? 'root' : 'cwd';
    return path === undefined ? [] : [{ path, from }];
  });
}

function existing({ text, fromModule, open, read }: Path): string | undefined {
  const path = resolve(open ? dirname(`${text}x`) : text);
  // `require` adds an extension.
  if (fromModule) return [path, `${path}.json`, `${path}.js`].find(statOf);
  if (isAbsolute(text)) return read && statOf(path)?.isFile() ? path : undefined;
  if (read) return path !== process.cwd() && statOf(path) ? path : undefined;
  // A helper may be given the name of a file.
  return !open && extname(text) && !SOURCE_FILE.test(text) && statOf(path)?.isFile() ? path : undefined;
}

/** Lists the file itself, or everything in a folder except source code and hidden files. */
export function filesAt(path: string, above: readonly string[] = []): string[] {
  const stats = statOf(path);
  if (!stats?.isDirectory()) return stats?.isFile() ? [path] : [];
  const real = realpathSync(path);
  if (above.includes(real)) return [];
  return readdirSync(path)
    .filter((name) => !isHidden(name) && !NOT_DATA.includes(name) && !SOURCE_FILE.test(name))
    .sort()
    .flatMap((name) => filesAt(join(path, name), [...above, real]));
}

export function isHidden(path: string): boolean {
  return basename(path).startsWith('.');
}

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    // Every string is tried, including those that cannot be paths.
    return undefined;
  }
}
