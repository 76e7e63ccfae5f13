import type { Grants } from '../runtime/plan.ts';
import { mergeGrants, type PlanPart } from './parts.ts';

type Reader = NonNullable<PlanPart['reader']>;
type Readable = NonNullable<PlanPart['readable']>;

function find(readables: readonly Readable[], definition: unknown): Readable | undefined {
  return readables.find(({ declared }) => declared.definition === definition);
}

export function readGrants({ reads }: Reader, readables: readonly Readable[]): Grants {
  return mergeGrants(...Object.values(reads).flatMap((read) => find(readables, read)?.grants ?? []));
}

/** A handler may read its own domain's declarations, and those that another domain shares. */
export function readProblems({ declared: reader, reads }: Reader, readables: readonly Readable[]): string[] {
  return Object.entries(reads).flatMap(([name, read]) => {
    const start = `${reader.file}: reads.${name}`;
    const found = find(readables, read);
    if (!found)
      return `${start} is not an aggregate, a view or a query that a file of the app exports by default`;
    const { domain } = found.declared;
    if (domain === reader.domain || found.shared) return [];
    return found.shared === undefined
      ? `${start} belongs to ${domain}. Keep a view of its shared events, or ask a shared query.`
      : `${start} is private to ${domain}. Declare it \`shared: true\` there.`;
  });
}
