import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './public-api.ts';

/** Compiles each example as a module of its own, in which the values of `imports` are in scope. Returns the compiler's errors. */
export function exampleErrors(
  examples: ReadonlyMap<string, string>,
  imports: ReadonlyMap<string, readonly string[]>,
): string[] {
  // The folder is inside the project, so that the examples find its packages.
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.cache/examples-'));
  try {
    const globals = new Map(
      [...imports].flatMap(([from, names]) => names.map((name) => [name, from] as const)),
    );
    const scope = [...globals].map(
      ([name, from]) => `const ${name}: typeof import(${JSON.stringify(from)}).${name};`,
    );
    // This is no `.d.ts` file, because the compiler skips those, and a name that does not resolve would accept anything.
    writeFileSync(join(folder, 'scope.ts'), `export {};\ndeclare global {\n${scope.join('\n')}\n}`);
    for (const [name, code] of examples) writeFileSync(join(folder, `${name}.ts`), `${code}\nexport {};\n`);
    const config = { extends: '../../tsconfig.json', include: ['*.ts'] };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(config));
    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
    const { status, stdout, stderr } = spawnSync(process.execPath, [tsc, '--pretty', 'false'], {
      cwd: folder,
      encoding: 'utf8',
    });
    return status === 0 ? [] : [`An @example does not compile:\n${stdout}${stderr}`];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
