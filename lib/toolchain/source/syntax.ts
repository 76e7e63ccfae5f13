import { join, resolve } from 'node:path';
import { type AnyNode, type Expression, type Program, parse, type Super } from 'acorn';
import { build } from 'esbuild';

export const SOURCE_FILE = /\.([cm]?[jt]s|[jt]sx)$/;

/** Replaces the text from `start` to `end`. */
export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Each file as plain JavaScript, compiled by the `tsconfig.json` nearest to it. */
export async function javascriptOf(files: readonly string[]): Promise<string[]> {
  const outdir = resolve('unwritten');
  const { outputFiles } = await build({
    entryPoints: files.map((file, index) => ({ in: file, out: String(index) })),
    outdir,
    write: false,
    platform: 'node',
    // The parser reads the standard language, so decorators and `using` are compiled away.
    target: 'node20',
    logLevel: 'silent',
  });
  const texts = new Map(outputFiles.map(({ path, text }) => [path, text]));
  return files.map((_, index) => texts.get(join(outdir, `${index}.js`)) ?? '');
}

/** Takes ES modules, and CommonJS that is not strict. */
export function syntaxOf(code: string): Program {
  return parse(code, {
    ecmaVersion: 'latest',
    sourceType: 'script',
    allowImportExportEverywhere: true,
    allowAwaitOutsideFunction: true,
    allowReturnOutsideFunction: true,
  });
}

/** The edits must not overlap. */
export function edited(code: string, edits: readonly Edit[]): string {
  const sorted = edits.toSorted((a, b) => a.start - b.start);
  const parts = sorted.map(({ start, text }, index) => code.slice(sorted[index - 1]?.end ?? 0, start) + text);
  return parts.join('') + code.slice(sorted.at(-1)?.end ?? 0);
}

/** The name of a variable, or of the property in `a.b`, `a['b']` and `{ b: … }`. */
export function nameOf(node: AnyNode): string | undefined {
  if (node.type === 'Identifier') return node.name;
  if (node.type === 'Literal') return String(node.value);
  const key = 'property' in node ? node.property : 'key' in node ? node.key : undefined;
  return key && !('computed' in node && node.computed && key.type !== 'Literal') ? nameOf(key) : undefined;
}

/** For a module, a function that tells which of Baton's exports an expression stands for. */
export function batonNames({ body }: Program): (node: Expression | Super) => string | undefined {
  const specifiers = body.flatMap((node) =>
    node.type === 'ImportDeclaration' && node.source.value === 'baton-events' ? node.specifiers : [],
  );
  const imported = (node: AnyNode) =>
    specifiers.find(({ local }) => node.type === 'Identifier' && node.name === local.name);
  return (node) => {
    if (node.type === 'MemberExpression')
      return imported(node.object)?.type === 'ImportNamespaceSpecifier' ? nameOf(node) : undefined;
    const specifier = imported(node);
    return specifier?.type === 'ImportSpecifier' ? nameOf(specifier.imported) : undefined;
  };
}
