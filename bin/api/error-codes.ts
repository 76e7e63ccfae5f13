import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Compares the `ErrorCode` union with the source. The compiler cannot, because `BatonError` also takes an app's own codes. */
export function errorCodeProblems(lib: string): string[] {
  const read = (file: string): string => readFileSync(join(lib, file), 'utf8');
  const union = join('model', 'error-codes.ts');
  const listed = [...read(union).matchAll(/'([a-z-]+)'/g)].map(([, code]) => code);
  const source = readdirSync(lib, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.ts') && file !== union && !/^(cli.template|console.web)/.test(file))
    .map(read)
    .join('\n');
  const used = [
    ...source.matchAll(/(?:new (?:Baton|Permanent)Error\(|\bsuper\(|\bcode(?::| =))\s*'([a-z][a-z-]+)'/g),
  ].map(([, code]) => code);
  return [
    ...[...new Set(used)]
      .filter((code) => !listed.includes(code))
      .map((code) => `ErrorCode lacks '${code}'. Add it to lib/${union}.`),
    ...listed
      .filter((code) => !source.includes(`'${code}'`))
      .map((code) => `ErrorCode lists '${code}', which nothing uses.`),
  ];
}
