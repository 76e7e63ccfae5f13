import type { AnyNode, CallExpression, Program } from 'acorn';
import { recursive, simple } from 'acorn-walk';
import { transform } from 'esbuild';
import { batonNames, type Edit, edited, nameOf, syntaxOf } from './syntax.ts';

const FOLDS = ['aggregate', 'projection', 'externalProjection'];
const BESIDE_THE_FOLD = [
  'description',
  'retry',
  'batch',
  'lambda',
  'logger',
  'open',
  'shared',
  'decide',
  'consult',
  'reads',
  'sends',
  'snapshotEvery',
];

/**
 * Removes from a bundle the code that cannot change a fold. A bundler must keep every call, but Baton's declarations
 * have no side effects, so they are marked as pure and tree-shaken. Code that is not recognised stays in, which at
 * worst causes a needless rebuild.
 */
export async function foldingCode(bundle: string, types: ReadonlySet<unknown>): Promise<string> {
  const program = syntaxOf(bundle);
  const batonName = batonNames(program);
  const isDeclaration = ({ callee, arguments: [type] }: CallExpression): boolean =>
    FOLDS.includes(batonName(callee) ?? '') ||
    (callee.type === 'MemberExpression' &&
      ['event', 'command'].includes(nameOf(callee) ?? '') &&
      type?.type === 'Literal' &&
      types.has(type.value));
  const used = propertiesRead(program);
  const isBeside = (option: AnyNode): boolean =>
    BESIDE_THE_FOLD.includes(nameOf(option) ?? '') && !used.has(nameOf(option));
  const edits = program.body
    .flatMap((statement) => (statement.type === 'VariableDeclaration' ? statement.declarations : []))
    .flatMap(({ init }) => (init?.type === 'CallExpression' && isDeclaration(init) ? init : []))
    .flatMap((call) => pure(bundle, call, isBeside));
  const options = { format: 'esm', treeShaking: true, minifyWhitespace: true } as const;
  return (await transform(edited(bundle, edits), options)).code;
}

function pure(bundle: string, call: CallExpression, isBeside: (option: AnyNode) => boolean): Edit[] {
  // An arrow function cannot hold the module's `await`.
  if (awaits(call)) return [];
  const options = call.arguments.at(-1);
  const trimmed = options?.type === 'ObjectExpression' ? [options] : [];
  return [
    { start: call.start, end: call.start, text: '/* @__PURE__ */ (() => ' },
    ...trimmed.map(({ start, end, properties }) => {
      const kept = properties.filter((option) => !isBeside(option));
      return { start, end, text: `{${kept.map((option) => bundle.slice(option.start, option.end))}}` };
    }),
    { start: call.end, end: call.end, text: ')()' },
  ];
}

function awaits(call: CallExpression): boolean {
  const found: AnyNode[] = [];
  recursive(call, undefined, { Function() {}, AwaitExpression: (node) => void found.push(node) });
  return found.length > 0;
}

/** A fold that reads an option, as with `Sold.description`, depends on it. */
function propertiesRead(program: Program): Set<unknown> {
  const names = new Set<unknown>();
  simple(program, {
    MemberExpression: (node) => void names.add(nameOf(node)),
    ObjectPattern({ properties }) {
      for (const property of properties) names.add(nameOf(property));
    },
  });
  return names;
}
