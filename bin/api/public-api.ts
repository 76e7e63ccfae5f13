// Reads the package's entry points through the compiler.
import { join } from 'node:path';
import { isExportDeclaration, isExportSpecifier, type Node, SyntaxKind } from 'typescript/ast';
import { API, type Checker, SymbolFlags, type Symbol as TypeSymbol } from 'typescript/sync';

export const ROOT = join(import.meta.dirname, '../..');

export interface Entry {
  /** What users import, such as `baton-events/client`. */
  readonly name: string;
  readonly exports: readonly TypeSymbol[];
  /** The exports that exist at run time: functions, and classes that are not exported as types only. */
  readonly values: readonly TypeSymbol[];
}

export interface PublicApi {
  readonly checker: Checker;
  /** The main entry point comes first. */
  readonly entries: readonly Entry[];
}

export interface Comment {
  readonly text: string;
  readonly example?: string;
}

/** Opens the entry points, given as files by their import names, for as long as `use` runs. */
export function withApi<T>(
  config: string,
  files: Readonly<Record<string, string>>,
  use: (api: PublicApi) => T,
): T {
  const compiler = new API({ cwd: ROOT });
  try {
    const [project] = compiler.createSnapshot({ openProjects: [config] }).getProjects();
    if (!project) throw new Error(`${config} cannot be opened`);
    const { checker, program } = project;
    const entries = Object.entries(files).map(([name, file]) => {
      const source = program.getSourceFile(file);
      const module = source && checker.getSymbolAtLocation(source);
      if (!module) throw new Error(`${file} is no module of ${config}`);
      const listed = (symbols: readonly TypeSymbol[]): TypeSymbol[] =>
        symbols
          .map((symbol) => resolved(checker, symbol))
          .toSorted((a, b) => a.name.localeCompare(b.name, 'en'));
      const all = checker.getExportsOfModule(module);
      return { name, exports: listed(all), values: listed(all.filter((symbol) => !isTypeOnly(symbol))) };
    });
    return use({ checker, entries });
  } finally {
    compiler.close();
  }
}

function isTypeOnly(exported: TypeSymbol): boolean {
  return declarationsOf(exported)
    .filter(isExportSpecifier)
    .some(
      (node) => node.isTypeOnly || (isExportDeclaration(node.parent.parent) && node.parent.parent.isTypeOnly),
    );
}

function resolved(checker: Checker, symbol: TypeSymbol): TypeSymbol {
  return symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
}

/** The declarations of a symbol that are in this package. */
export function declarationsOf(symbol: TypeSymbol): Node[] {
  return symbol.declarations.flatMap((handle) =>
    /node_modules|^bundled:/.test(handle.path) ? [] : (handle.resolve() ?? []),
  );
}

export function commentOf(node: Node): Comment {
  const lines = (node.jsDoc?.at(-1)?.getText() ?? '')
    .replace(/^\s*\/\*\*|\*\/$/g, '')
    .replace(/^ *\* ?/gm, '');
  const [text = '', example] = lines.split('@example');
  return {
    text: text.trim().replace(/(?<!\n)\n(?!\n)/g, ' '),
    example: example?.match(/```ts\n(.*)\n```/s)?.[1],
  };
}

/** A node and all that is in it, without bodies, private members and what is marked `@internal`. */
export function signatureNodes(node: Node): Node[] {
  const isPrivate =
    node.getModifiers()?.some(({ kind }) => kind === SyntaxKind.PrivateKeyword) ||
    (node.kind === SyntaxKind.PropertyDeclaration && /^(readonly )?#/.test(node.getText()));
  if (node.kind === SyntaxKind.Block || isPrivate || commentOf(node).text.includes('@internal')) return [];
  return [node, ...[...node.childrenIter()].flatMap(signatureNodes)];
}

/** The named types of this package that a declaration's signature mentions. */
export function typesIn(checker: Checker, declaration: Node): TypeSymbol[] {
  const names = signatureNodes(declaration).filter(
    ({ kind, parent }) =>
      kind === SyntaxKind.Identifier &&
      (parent.kind === SyntaxKind.TypeReference || parent.kind === SyntaxKind.ExpressionWithTypeArguments),
  );
  return checker
    .getSymbolAtLocation(names)
    .flatMap((symbol) => (symbol ? [resolved(checker, symbol)] : []))
    .filter((symbol) => !(symbol.flags & SymbolFlags.TypeParameter) && declarationsOf(symbol).length > 0);
}
