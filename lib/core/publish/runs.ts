import { bytesOf } from '../log/entries.ts';
import { limits } from '../ports/limits.ts';
import { partitions } from '../store/keys.ts';
import type { Claim, Publication } from './stored.ts';

/** A deduplicated publication, and those of the request's publications that it contains. */
export interface Part {
  readonly publication: Publication;
  readonly members: readonly Publication[];
}

/**
 * Gives every publication a claim, so that it can be sent again. Events without an id are joined into runs of one log that fit a commit,
 * since a claim for each run costs far less than one for each event. The same request always gives the same claims.
 */
export function claimedInRuns(publications: readonly Publication[], claim: Claim): Part[] {
  const parts: Part[] = [];
  const open = new Map<
    string,
    { copies: Publication['copies'][number][]; members: Publication[]; bytes: number }
  >();
  for (const publication of publications) {
    const [copy] = publication.copies;
    if (!copy || publication.claim) {
      for (const { log } of publication.copies) open.delete(partitions.log(log));
      parts.push({ publication, members: [publication] });
      continue;
    }
    const name = partitions.log(copy.log);
    const bytes = bytesOf([copy.entry]);
    let run = open.get(name);
    if (!run || run.bytes + bytes > limits.commitBytes) {
      run = { copies: [], members: [], bytes: 0 };
      open.set(name, run);
      const own = { ...claim, id: `${claim.id}/${parts.length}` };
      parts.push({ publication: { claim: own, copies: run.copies }, members: run.members });
    }
    run.copies.push(copy);
    run.members.push(publication);
    run.bytes += bytes;
  }
  return parts;
}
