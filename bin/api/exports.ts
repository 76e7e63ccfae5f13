import { commentOf, declarationsOf, type PublicApi, typesIn } from './public-api.ts';

/** Finds the types in public signatures that users can import neither from the same entry point nor from the main one. */
export function missingExports({ checker, entries }: PublicApi): string[] {
  return entries.flatMap(({ name, exports }) => {
    const known = new Set([...exports, ...(entries[0]?.exports ?? [])].map(({ id }) => id));
    const problems: string[] = [];
    // The list grows as it is walked, so that one run also finds what the missing types mention.
    const pending = [...exports];
    for (const symbol of pending) {
      for (const type of declarationsOf(symbol).flatMap((node) => typesIn(checker, node))) {
        if (known.has(type.id)) continue;
        known.add(type.id);
        pending.push(type);
        const file = declarationsOf(type)[0]?.getSourceFile().fileName;
        problems.push(
          `${name} does not export ${type.name}, which ${symbol.name} mentions. It is in ${file}.`,
        );
      }
    }
    return problems;
  });
}

export function missingComments({ entries }: PublicApi): string[] {
  return entries.flatMap(({ name, exports }) =>
    exports
      .filter((symbol) => !declarationsOf(symbol).some((node) => commentOf(node).text))
      .map((symbol) => `${symbol.name} of ${name} has no comment.`),
  );
}
