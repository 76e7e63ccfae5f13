import { posix } from 'node:path';
import type { AnyNode, Program } from 'acorn';
import { full } from 'acorn-walk';
import { isMessageType, type Modules } from '../../model/app.ts';
import { nameOf, SOURCE_FILE } from './syntax.ts';

/**
 * The calls, such as `Pay.refuse(...)`, that make a message or an answer and then discard it. A handler that lacks such a
 * `return` compiles, and goes on as if its rule had passed.
 */
export function unreturnedMessages(program: Program, file: string, modules: Modules): string[] {
  const known = topLevelValues(program, file, modules);
  function valueAt(node: AnyNode): unknown {
    if (node.type === 'Identifier') return known.get(node.name);
    const owner = node.type === 'MemberExpression' ? valueAt(node.object) : undefined;
    // Only a module is looked into, because reading a field of the user's own object could run a getter.
    return owner && Object.values(modules).find((module) => module === owner)?.[nameOf(node) ?? ''];
  }
  const found: string[] = [];
  full(program, (node) => {
    for (const callee of node.type === 'ExpressionStatement' ? calleesIn(node.expression) : []) {
      const method = nameOf(callee);
      const isAnswer = callee.type === 'MemberExpression' && (method === 'reply' || method === 'refuse');
      const type = valueAt(isAnswer ? callee.object : callee);
      if (isMessageType(type)) found.push(`${type.type}${isAnswer ? `.${method}` : ''}(...)`);
    }
  });
  return found;
}

/** What is called last to give an expression its value. */
function calleesIn(node: AnyNode): AnyNode[] {
  if (node.type === 'AwaitExpression') return calleesIn(node.argument);
  if (node.type === 'LogicalExpression') return calleesIn(node.right);
  if (node.type === 'ConditionalExpression') return [node.consequent, node.alternate].flatMap(calleesIn);
  return node.type === 'CallExpression' ? [node.callee] : [];
}

/** What a file exports, or imports from the app's other files. The compiler has renamed any inner variable of the same name. */
function topLevelValues({ body }: Program, file: string, modules: Modules): Map<string, unknown> {
  const values = new Map<string, unknown>();
  for (const node of body) {
    if (node.type === 'ExportNamedDeclaration' && !node.source) {
      const variables = node.declaration?.type === 'VariableDeclaration' ? node.declaration.declarations : [];
      for (const { id } of variables)
        if (id.type === 'Identifier') values.set(id.name, modules[file]?.[id.name]);
    }
    if (node.type !== 'ImportDeclaration') continue;
    const module = moduleAt(String(node.source.value), file, modules);
    for (const specifier of node.specifiers) {
      const name = specifier.type === 'ImportSpecifier' ? nameOf(specifier.imported) : 'default';
      const isWhole = specifier.type === 'ImportNamespaceSpecifier';
      values.set(specifier.local.name, isWhole ? module : module?.[name ?? '']);
    }
  }
  return values;
}

function moduleAt(source: string, importer: string, modules: Modules): Modules[string] | undefined {
  if (!source.startsWith('.')) return undefined;
  const path = posix.join(posix.dirname(importer), source);
  const stem = path.replace(SOURCE_FILE, '');
  const endings = ['.ts', '.tsx', '.mts', '.js', '.jsx', '.mjs', '/index.ts', '/index.js'];
  return [path, ...endings.map((ending) => stem + ending)].map((name) => modules[name]).find(Boolean);
}
