// Edits that keep `name` as it is written, where a bundle has to rename one of two things with the same name.
import type { AnyNode, Class, Program, VariableDeclarator } from 'acorn';
import { simple } from 'acorn-walk';
import { type Edit, nameOf } from '../source/syntax.ts';

/** The call is marked as pure, so that an unused function is still shaken out. */
const NAMING = '/* @__PURE__ */ globalThis.Object.defineProperty(';

/** A getter, unlike `keepNames`, runs nothing at start, and lets an unused class be shaken out. */
export function classNames(program: Program): Edit[] {
  const names = new Map<Class, string>();
  simple(program, {
    Class(node) {
      if (node.id) names.set(node, node.id.name);
    },
    VariableDeclarator({ id, init }) {
      if (init?.type === 'ClassExpression' && !init.id && id.type === 'Identifier') names.set(init, id.name);
    },
  });
  return [...names]
    .filter(([{ body }]) => !body.body.some((one) => 'static' in one && one.static && nameOf(one) === 'name'))
    .map(([{ body }, name]) => ({
      start: body.start + 1,
      end: body.start + 1,
      text: `static get name() { return ${JSON.stringify(name)}; }`,
    }));
}

/** For the functions at the top level of a module. */
export function functionNames({ body }: Program): Edit[] {
  return body.flatMap((statement) => {
    const node = 'declaration' in statement ? statement.declaration : statement;
    if (node?.type === 'VariableDeclaration') return node.declarations.flatMap(variableName);
    if (node?.type !== 'FunctionDeclaration' || !node.id) return [];
    // A declaration is hoisted, so it cannot be wrapped. Its body mentions the variable, which keeps that in the
    // bundle for as long as the function is. Minifying then removes the mention.
    const { name } = node.id;
    const variable = `__named_${name}`;
    return [
      insertion(startOfCode(body) ?? 0, `var ${variable} = ${NAMING}${name}${endOfNaming(name)};`),
      insertion(startOfCode(node.body.body) ?? node.body.end - 1, `${variable};`),
    ];
  });
}

function variableName({ id, init }: VariableDeclarator): Edit[] {
  if (id.type !== 'Identifier') return [];
  if (init?.type !== 'ArrowFunctionExpression' && init?.type !== 'FunctionExpression') return [];
  return [insertion(init.start, NAMING), insertion(init.end, endOfNaming(init.id?.name ?? id.name))];
}

function endOfNaming(name: string): string {
  return `, "name", { value: ${JSON.stringify(name)} })`;
}

/** A directive such as `'use strict'` counts only before all other statements. */
function startOfCode(statements: readonly AnyNode[]): number | undefined {
  return statements.find((statement) => !('directive' in statement))?.start;
}

function insertion(at: number, text: string): Edit {
  return { start: at, end: at, text };
}
