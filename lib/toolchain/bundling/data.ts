// The files that an app's code reads go into its function's folder, which mirrors the project.
import { cpSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { BatonError } from '../../model/errors.ts';
import { type DataPath, filesAt, isHidden } from '../source/data-files.ts';
import { packagesAround } from '../source/installed.ts';

export interface ModuleData {
  readonly file: string;
  readonly paths: readonly DataPath[];
  /** The module imports Node's file system module. */
  readonly readsFiles: boolean;
}

/** Lambda takes 250 MB in all. */
const MAX_MEGABYTES = 200;

/** The path in a function's folder of a module, or of a file that the module finds relative to itself. */
export function placeOf(path: string, appFolder: string, module = path): string | undefined {
  const project = packagesAround(appFolder).at(-1) ?? dirname(appFolder);
  if (inside(project, module) !== undefined) return inside(project, path);
  const linked = packagesAround(dirname(module)).at(-1) ?? dirname(module);
  const place = inside(linked, path);
  return place === undefined ? undefined : `linked/${basename(linked)}/${place}`;
}

export function copyData(modules: readonly ModuleData[], appFolder: string, target: string): void {
  const readsFiles = modules.some((module) => module.readsFiles);
  const copies = new Map<string, string>();
  let bytes = 0;
  for (const { file: module, paths } of modules) {
    const refuse = (path: string, why: string): never => {
      throw new BatonError('wiring', `${relative(appFolder, module)}: it may read ${path}, ${why}`);
    };
    for (const { path, from } of paths.filter((found) => found.from !== 'root' && !isHidden(found.path))) {
      // A whole project holds things that must not be shipped, such as keys and the state of other tools.
      if (inside(path, appFolder)) {
        if (readsFiles)
          refuse(path, 'which is the whole project. Name the file or the folder in that module.');
        continue;
      }
      for (const file of filesAt(path)) {
        const place = from === 'module' ? placeOf(file, appFolder, module) : inside(process.cwd(), file);
        if (place === undefined) refuse(file, 'which is outside the project, and cannot be shipped.');
        else if (!copies.has(place)) {
          copies.set(place, file);
          bytes += statSync(file).size;
        }
      }
      if (bytes > MAX_MEGABYTES * 1e6)
        refuse(path, `which takes its function past ${MAX_MEGABYTES} MB of files.`);
    }
  }
  for (const [place, file] of copies) cpSync(file, join(target, place), { dereference: true, force: false });
}

/** The relative path from a folder to a path inside it, or undefined for a path elsewhere. */
function inside(folder: string, path: string): string | undefined {
  const way = relative(folder, path);
  return way.split(sep)[0] === '..' || isAbsolute(way) ? undefined : way.replaceAll(sep, '/');
}
