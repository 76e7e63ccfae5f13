// Turns the members of a public type into the rows of the reference's tables.
import {
  isArrayTypeNode,
  isFunctionTypeNode,
  isGetAccessorDeclaration,
  isIntersectionTypeNode,
  isMethodDeclaration,
  isMethodSignatureDeclaration,
  isPropertyDeclaration,
  isPropertySignatureDeclaration,
  isTypeAliasDeclaration,
  isTypeParameterDeclaration,
  isTypeReferenceNode,
  type Node,
  SyntaxKind,
} from 'typescript/ast';
import { type Checker, SymbolFlags, type Symbol as TypeSymbol } from 'typescript/sync';
import { commentOf, declarationsOf, signatureNodes } from './public-api.ts';

export interface Row {
  readonly name: string;
  readonly type: string;
  readonly meaning: string;
  /** The end of the comment, after "Default:". */
  readonly fallback?: string;
  readonly isOptional: boolean;
  readonly example?: string;
}

/** Types whose arguments say more than their names. */
const WRAPPERS = ['Record', 'Readonly', 'Partial', 'NoInfer'];

/** One row for each member, inherited ones included, followed by rows for the options that it declares inline. */
export function rowsOf(checker: Checker, type: TypeSymbol): Row[] {
  return checker.getPropertiesOfType(checker.getDeclaredTypeOfSymbol(type)).flatMap((member) => {
    const visible = declarationsOf(member).filter((candidate) => signatureNodes(candidate).length > 0);
    const node = visible.find((candidate) => commentOf(candidate).text) ?? visible[0];
    if (!node) return [];
    const own = {
      ...rowOf(checker, member.name, node),
      isOptional: Boolean(member.flags & SymbolFlags.Optional),
    };
    return [
      own,
      ...inlineOptions(node).map(([name, inner]) => rowOf(checker, `${member.name}${name}`, inner)),
    ];
  });
}

function rowOf(checker: Checker, name: string, node: Node): Row {
  const { text, example } = commentOf(node);
  const [meaning = '', fallback] = text.split(' Default: ');
  const isOptional = /^(readonly )?\w+\?/.test(node.getText());
  return { name, type: typeOf(checker, node), meaning, fallback, isOptional, example };
}

/** The members of an object type that is written out in a property, or in a method's `options` parameter. */
function inlineOptions(node: Node): [string, Node][] {
  const isMethod = isMethodSignatureDeclaration(node);
  const holder = isMethod
    ? node.parameters.find(({ name }) => name.getText() === 'options')?.type
    : isPropertySignatureDeclaration(node) && node.type;
  if (!holder) return [];
  return [holder, ...(holder.kind === SyntaxKind.IntersectionType ? holder.childrenIter() : [])]
    .filter(({ kind }) => kind === SyntaxKind.TypeLiteral)
    .flatMap((literal) => [...literal.childrenIter()])
    .flatMap((member): [string, Node][] =>
      isMethodSignatureDeclaration(member) || isPropertySignatureDeclaration(member)
        ? [[isMethod ? `(…, { ${member.name.getText()} })` : `.${member.name.getText()}`, member]]
        : [],
    );
}

/** The type as the source has it, with each type parameter replaced by its constraint. Of a method, the parameters' names. */
function typeOf(checker: Checker, node: Node): string {
  if (isMethodSignatureDeclaration(node) || isMethodDeclaration(node))
    return `(${node.parameters.map(({ name }) => (name.kind === SyntaxKind.Identifier ? name.getText() : 'target')).join(', ')}) => …`;
  const type =
    isPropertySignatureDeclaration(node) || isPropertyDeclaration(node) || isGetAccessorDeclaration(node)
      ? node.type
      : undefined;
  return type
    ? written(checker, type)
        .replace(/\breadonly /g, '')
        .replace(/\s+/g, ' ')
    : '';
}

function written(checker: Checker, node: Node): string {
  if (node.kind === SyntaxKind.TypeLiteral) return 'object';
  if (isIntersectionTypeNode(node) && node.types[0]) return written(checker, node.types[0]);
  if (isFunctionTypeNode(node))
    return `(${node.parameters.map(({ name }) => name.getText()).join(', ')}) => …`;
  if (isArrayTypeNode(node))
    return `${written(checker, node.elementType).replace(/^[^(].* \| .*/, '($&)')}[]`;
  if (isTypeReferenceNode(node)) {
    const name = node.typeName.getText();
    if (!WRAPPERS.includes(name)) {
      const symbol = checker.getSymbolAtLocation(node.typeName);
      const parameter = symbol && declarationsOf(symbol).find(isTypeParameterDeclaration);
      const alias = symbol && declarationsOf(symbol).find(isTypeAliasDeclaration);
      if (alias && /^('[\w-]+'( \| )?)+$/.test(alias.type.getText())) return alias.type.getText();
      if (!parameter) return name;
      return parameter.constraint ? written(checker, parameter.constraint) : 'any JSON';
    }
    const inner = (node.typeArguments ?? []).map((argument) => written(checker, argument)).join(', ');
    return name === 'Record' ? `Record<${inner}>` : inner;
  }
  let text = node.getText();
  for (const child of [...node.childrenIter()].reverse()) {
    const start = node.getStart();
    text =
      text.slice(0, child.getStart() - start) + written(checker, child) + text.slice(child.getEnd() - start);
  }
  return text;
}
