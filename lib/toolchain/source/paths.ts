// Works out from a module's text which paths it names. A part that is known only at run time leaves the path open.
import { dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { unescape as decoded } from 'node:querystring';
import type { AnyNode, CallExpression, NewExpression, Program } from 'acorn';
import { simple } from 'acorn-walk';
import { nameOf } from './syntax.ts';

export interface Path {
  /** Absolute if it starts from the module. Otherwise it is as written. */
  readonly text: string;
  /** The path is relative to the module, as with `import.meta.url` or `__dirname`. */
  readonly fromModule?: boolean;
  /** `text` is only the beginning of the path. */
  readonly open?: boolean;
  /** The path is passed directly to a function such as `readFile`. */
  readonly read?: boolean;
}

const UNKNOWN: Path = { text: '', open: true };
const READER = /^(read(File|dir|Json)|createReadStream|open(dir)?|glob)(Sync)?$/i;

/** Every string in the module that is not just a part of a longer one. Most of them are not paths at all. */
export function pathsIn(program: Program, file: string): Path[] {
  const { constants, exported } = constantsOf(program);
  const values = new Map<AnyNode, Path>();
  const parts = new Set<AnyNode>([...constants].flatMap(([name, init]) => (exported.has(name) ? [] : init)));
  const read = new Set<AnyNode>();
  const self: Path = { text: file, fromModule: true };
  const folder: Path = { text: dirname(file), fromModule: true };

  function pathOf(node: AnyNode): Path {
    if (!values.has(node)) {
      // A constant may refer to itself.
      values.set(node, UNKNOWN);
      values.set(node, evaluate(node));
    }
    return values.get(node) ?? UNKNOWN;
  }

  function part(node: AnyNode | undefined): Path {
    if (node) parts.add(node);
    return node ? pathOf(node) : UNKNOWN;
  }

  function append(start: Path, node: AnyNode, separator = ''): Path {
    if (start.open) return start;
    const end = part(node);
    return end.fromModule ? end : { ...start, text: start.text + separator + end.text, open: end.open };
  }

  function evaluate(node: AnyNode): Path {
    switch (node.type) {
      case 'Literal':
        return typeof node.value === 'string' ? { text: node.value } : UNKNOWN;
      case 'TemplateElement':
        return { text: node.value.cooked ?? '' };
      case 'TemplateLiteral':
        return node.quasis
          .flatMap((quasi, index) => [quasi, ...node.expressions.slice(index, index + 1)])
          .reduce<Path>((start, next) => append(start, next), { text: '' });
      case 'BinaryExpression':
        return node.operator === '+' ? append(part(node.left), node.right) : UNKNOWN;
      case 'MetaProperty':
        return node.meta.name === 'import' ? self : UNKNOWN;
      case 'Identifier': {
        const constant = constants.get(node.name);
        if (constant) return pathOf(constant);
        return node.name === '__dirname' ? folder : node.name === '__filename' ? self : UNKNOWN;
      }
      case 'MemberExpression': {
        const name = nameOf(node) ?? '';
        if (['url', 'filename', 'href', 'pathname'].includes(name)) return part(node.object);
        if (node.object.type !== 'MetaProperty') return UNKNOWN;
        part(node.object);
        return name === 'dirname' ? folder : UNKNOWN;
      }
      case 'CallExpression':
      case 'NewExpression':
        return called(node);
      default:
        return UNKNOWN;
    }
  }

  function called({ callee, arguments: [first, ...rest] }: CallExpression | NewExpression): Path {
    const name = nameOf(callee) ?? '';
    const owner = callee.type === 'MemberExpression' ? callee.object : undefined;
    if (name === 'cwd') return { text: '.' };
    if (!first) return UNKNOWN;
    if (READER.test(name)) read.add(first);
    if (name === 'fileURLToPath' || name === 'pathToFileURL') return part(first);
    if (name === 'URL' && rest[0] && pathOf(rest[0]).fromModule) return asUrl(part(first), part(rest[0]));
    if (name === 'createRequire') part(first);
    if (isRequire(callee) || (name === 'resolve' && owner?.type === 'MetaProperty')) {
      const { text, open } = pathOf(first);
      const isPackage = text === '' ? !open : !text.startsWith('.');
      return isPackage ? UNKNOWN : asUrl(part(first), self);
    }
    // A list has `join` too, and a promise has `resolve`.
    if (owner && !/path|posix/i.test(nameOf(owner) ?? '')) return UNKNOWN;
    if (name === 'join' || name === 'resolve')
      return rest.reduce((start, next) => append(start, next, sep), part(first));
    if (name !== 'dirname' || pathOf(first).open) return UNKNOWN;
    return { ...part(first), text: dirname(pathOf(first).text) };
  }

  function isRequire(callee: AnyNode): boolean {
    const made = constants.get(nameOf(callee) ?? '') ?? callee;
    return made.type === 'CallExpression' && nameOf(made.callee) === 'createRequire';
  }

  simple(program, { Expression: (node) => void pathOf(node) });
  return [...values]
    .filter(([node, { text }]) => text !== '' && !parts.has(node))
    .map(([node, path]) => ({ ...path, read: read.has(node) }))
    .map((path) => (path.text === file ? { ...folder } : path));
}

/** What `new URL(relative, base)` names. */
function asUrl(relative: Path, base: Path): Path {
  if (base.open) return base;
  if (relative.fromModule || isAbsolute(relative.text)) return relative;
  const folder = base.text.endsWith(sep) ? base.text : dirname(base.text);
  const text = decoded(relative.text);
  const isFolder = /(^|\/)\.{0,2}$/.test(text);
  return {
    ...base,
    text: isFolder ? join(resolve(folder, text), sep) : join(folder, text),
    open: relative.open,
  };
}

/** Finds the variables that are assigned once and have a unique name, so that scopes can be ignored. */
function constantsOf(program: Program): { constants: Map<string, AnyNode>; exported: Set<unknown> } {
  const counts = new Map<unknown, number>();
  const all = new Map<string, AnyNode>();
  const exported = new Set<unknown>();
  simple(program, {
    Pattern: (node) => void counts.set(nameOf(node), (counts.get(nameOf(node)) ?? 0) + 1),
    VariableDeclarator({ id, init }) {
      if (id.type === 'Identifier' && init) all.set(id.name, init);
    },
    ExportNamedDeclaration({ declaration, specifiers }) {
      const declarators = declaration?.type === 'VariableDeclaration' ? declaration.declarations : [];
      for (const { id } of declarators) exported.add(nameOf(id));
      for (const { local } of specifiers) exported.add(nameOf(local));
    },
  });
  return { constants: new Map([...all].filter(([name]) => counts.get(name) === 1)), exported };
}
