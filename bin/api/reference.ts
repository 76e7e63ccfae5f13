// Writes the text of docs/reference.md from the public types and their comments.
import { isTypeAliasDeclaration, isUnionTypeNode } from 'typescript/ast';
import { type Checker, SymbolFlags, type Symbol as TypeSymbol } from 'typescript/sync';
import { type Row, rowsOf } from './options.ts';
import { commentOf, declarationsOf, type PublicApi, typesIn } from './public-api.ts';

export interface Reference {
  readonly text: string;
  /** The code of each `@example`, by the name of what it shows. */
  readonly examples: ReadonlyMap<string, string>;
  /** What the comments lack. */
  readonly problems: readonly string[];
}

const OPTIONS = /(Options|Settings|Search|Grant|Retirement)$/;

/** The types other than options that get a table, because users call their methods or read their fields. */
const USED =
  /Context$|^(Domain|Flow|Envelope|\w+Reader|HandlerSpec|Verdict|TestApp|Simulation|Client|Baton)$/;

/** Options that are only ever part of others. */
const BASES = /^(Subscriber|Message|Consume|Auth)Options$/;

/** The only function of the main entry point that declares nothing, and so needs no example. */
const NO_DECLARATION = 'isBatonError';

const INTRODUCTION = `# Reference

<!-- Generated from the types and their comments. Change those, and run \`npm run reference\`. -->

This page lists every function of the package, and every option with its default. Your editor shows the same text when you
hover over a name. An option that you give as \`undefined\` has its default.

The examples leave out their imports. They use \`z\` from zod and [a few shared declarations](#what-the-examples-use), and
every one of them is compiled by the project's checks.`;

/** `shared` is the code of the declarations that the examples use. */
export function reference({ checker, entries }: PublicApi, shared: string): Reference {
  const examples = new Map<string, string>();
  const problems: string[] = [];
  const shown = new Set<number>();

  function example(name: string, code: string | undefined): string[] {
    if (!code) return [];
    examples.set(name, code);
    return [`\`\`\`ts\n${code}\n\`\`\``];
  }

  /** A symbol's own section, followed by those of the types that it takes and gives. */
  function sections(symbol: TypeSymbol): string[] {
    if (shown.has(symbol.id)) return [];
    shown.add(symbol.id);
    const { name } = symbol;
    const comments = declarationsOf(symbol).map(commentOf);
    const rows = hasTable(symbol) ? rowsOf(checker, symbol) : [];
    problems.push(...rows.flatMap((row) => problemOf(name, row) ?? []));
    return [
      `${isValue(symbol) ? '###' : '####'} \`${name}\``,
      ...comments.flatMap(({ text, example: code }) => [text, ...example(name, code)]).filter(Boolean),
      ...(rows.length > 0 ? [table(name, rows)] : []),
      ...rows.flatMap((row) => example(`${name}.${row.name}`, row.example)),
      ...tablesUsedBy(checker, symbol).flatMap(sections),
    ];
  }

  const parts = entries.flatMap(({ name, values }) => [`## \`${name}\``, ...values.flatMap(sections)]);
  const main = entries[0]?.exports ?? [];
  for (const { name, flags } of main)
    if (flags & SymbolFlags.Function && name !== NO_DECLARATION && !examples.has(name))
      problems.push(`${name} has no @example.`);
  const text = [
    INTRODUCTION,
    entries.map(({ name, values }) => `- \`${name}\`: ${values.map(link).join(', ')}`).join('\n'),
    ...parts,
    '## Error codes',
    `These are the values of the type \`ErrorCode\`. The \`code\` of a \`BatonError\` is one of them, or a code of your own.`,
    errorCodes(main),
    '## What the examples use',
    `\`\`\`ts\n${shared}\n\`\`\``,
  ];
  return { text: `${text.join('\n\n')}\n`, examples, problems };
}

const isValue = ({ flags }: TypeSymbol): boolean =>
  Boolean(flags & (SymbolFlags.Function | SymbolFlags.Class));
const hasTable = ({ name }: TypeSymbol): boolean => OPTIONS.test(name) || USED.test(name);
const link = ({ name }: TypeSymbol): string => `[\`${name}\`](#${name.toLowerCase()})`;

/** The types with tables that a symbol's signature leads to.  */
function tablesUsedBy(checker: Checker, symbol: TypeSymbol, seen = new Set([symbol.id])): TypeSymbol[] {
  return declarationsOf(symbol)
    .flatMap((node) => typesIn(checker, node))
    .flatMap((type) => {
      // A class has its own section, and the options of a single message belong under `domain`.
      if (seen.has(type.id) || isValue(type) || type.name === 'Outgoing') return [];
      seen.add(type.id);
      return hasTable(type) && !BASES.test(type.name) ? [type] : tablesUsedBy(checker, type, seen);
    });
}

/** A member of an options type, or an option that a method declares inline. */
function isOption(owner: string, { name }: Row): boolean {
  return OPTIONS.test(owner) || name.includes('(');
}

function problemOf(owner: string, row: Row): string | undefined {
  const { name, meaning, fallback, isOptional } = row;
  if (!meaning) return `${owner}.${name} has no comment.`;
  const needsDefault = isOption(owner, row) && isOptional && !fallback && !meaning.includes('Give either');
  return needsDefault ? `The comment on ${owner}.${name} does not end with "Default: …".` : undefined;
}

function table(owner: string, rows: readonly Row[]): string {
  const hasDefaults = rows.some((row) => isOption(owner, row));
  const line = (name: string, type: string, meaning: string, fallback: string): string =>
    `| ${[name, type, meaning, ...(hasDefaults ? [fallback] : [])].map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [
    line('Name', 'Type', 'Meaning', 'Default'),
    line('---', '---', '---', '---'),
    ...rows.map((row) => line(`\`${row.name}\``, codeOf(row.type), row.meaning, defaultOf(owner, row))),
  ].join('\n');
}

function codeOf(text: string): string {
  return text.includes('`') ? `\`\` ${text} \`\`` : `\`${text}\``;
}

function defaultOf(owner: string, row: Row): string {
  if (row.fallback) return row.fallback.replace(/\.$/, '');
  return isOption(owner, row) && !row.isOptional ? '**required**' : '';
}

function errorCodes(exports: readonly TypeSymbol[]): string {
  const [alias] = exports
    .filter(({ name }) => name === 'ErrorCode')
    .flatMap(declarationsOf)
    .filter(isTypeAliasDeclaration);
  if (!alias || !isUnionTypeNode(alias.type)) throw new Error('ErrorCode is not exported as a union');
  return alias.type.types.map((code) => code.getText().replaceAll("'", '`')).join(', ');
}
