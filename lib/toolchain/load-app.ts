import { readdir } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { wiringError } from '../core/planning/checks.ts';
import { type App, defineApp, exportsOf, isDefinition, type Modules } from '../model/app.ts';
import { BatonError } from '../model/errors.ts';
import { fingerprintsOf } from './fingerprints.ts';
import { manifestOf, packagesAround } from './source/installed.ts';
import { javascriptOf, SOURCE_FILE, syntaxOf } from './source/syntax.ts';
import { droppedDeclarations } from './source/unexported.ts';
import { unreturnedMessages } from './source/unreturned.ts';
import { enableTypeScript } from './typescript.ts';

const COMMONJS = /\.c[jt]s$/;
const SKIPPED = /(^|\/)(\.|node_modules\/|__tests__\/)|\.(test|spec|d)\.[^./]+$/;

/** Imports every source file in an app's folder, except tests, and returns the app that they declare. */
export async function loadApp(folder: string): Promise<App> {
  await enableTypeScript(folder);
  const names = await readdir(folder, { recursive: true }).catch((cause: Error) => {
    throw new BatonError('no-app', `The app's folder ${resolve(folder)} cannot be read`, { cause });
  });
  const all = new Set(names.map((name) => name.replaceAll(sep, '/')));
  // In many CDK projects, `tsc` writes its output beside the source.
  const isCompiled = (file: string): boolean => /js$/.test(file) && all.has(file.replace(/js$/, 'ts'));
  const files = [...all].filter((file) => SOURCE_FILE.test(file) && !SKIPPED.test(file) && !isCompiled(file));
  const modules: Record<string, object> = {};
  // One at a time: `require` cannot wait for a module that is still loading, and Vitest may load that module twice.
  for (const file of files.sort()) {
    modules[file] = await exportsAt(resolve(folder, file)).catch((cause: Error) => {
      throw new BatonError('wiring', `${file}: ${cause.message}`, { cause });
    });
  }
  await refuseDropped(folder, files, modules as Modules);
  await refusePromised(modules as Modules);
  const app = defineApp(modules as Modules);
  return { ...app, name: nameOf(resolve(folder)), fingerprints: await fingerprintsOf(folder, app) };
}

/** A project with no name in a package.json is named after its folder. */
function nameOf(folder: string): string {
  const [project] = packagesAround(folder);
  return (project && manifestOf(project).name) || basename(project ?? dirname(folder));
}

async function exportsAt(path: string): Promise<object> {
  // Node 20 cannot import a `.cts` file that requires an ES module, such as Baton.
  if (COMMONJS.test(path)) return exportsOf({ default: createRequire(path)(path) });
  return exportsOf(await import(pathToFileURL(path).href));
}

async function refuseDropped(folder: string, files: readonly string[], modules: Modules): Promise<void> {
  const codes = await javascriptOf(files.map((file) => resolve(folder, file)));
  const problems = files.flatMap((file, index) => {
    const program = syntaxOf(codes[index] ?? '');
    return [
      ...droppedDeclarations(program).map(
        (kind) =>
          `${file}: its ${kind} is not exported, so it would never run. Make it the default export of a file.`,
      ),
      ...unreturnedMessages(program, file, modules).map(
        (call) => `${file}: ${call} has no effect unless the handler returns it. Is a \`return\` missing?`,
      ),
    ];
  });
  if (problems.length > 0) throw wiringError(problems);
}

/** An `async` function that makes a declaration is easily called without `await`. */
async function refusePromised(modules: Modules): Promise<void> {
  const problems: string[] = [];
  for (const [file, { default: exported }] of Object.entries(modules)) {
    const value: unknown = exported instanceof Promise && (await exported.catch(() => undefined));
    if (isDefinition(value))
      problems.push(
        `${file}: its default export is a promise, so its ${value.kind} would never run. Await it.`,
      );
  }
  if (problems.length > 0) throw wiringError(problems);
}
