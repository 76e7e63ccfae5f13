import type { Scope } from './stored.ts';
// A subject's data, for an access request. It is what a dry run finds.

import * as z from 'zod/mini';
import { type Finding, NO_NOTES, packVisited, unpackVisited } from '../../core/erasure/index.ts';
import type { Deployment } from '../../core/runtime/index.ts';
import { newPage } from '../../core/store/index.ts';
import { decodeCursor, encodeCursor } from '../../http/parameters.ts';
import { eraseLogs } from './logs.ts';
import { advance, type Erasers, eraserStages, erasersIn, newPass } from './pass.ts';
import { eraseRequests } from './requests.ts';

const PAGE = { ms: 5000, calls: 200 };
/** The cursor holds these, and must fit into an address. */
const PLACES_REMEMBERED = 300;

const cursorSchema = z.object({
  stage: z.optional(z.string()),
  state: z.optional(z.unknown()),
  /** The places that were visited before this step. */
  visited: z.optional(z.string()),
  /** How many findings of this step the last page had. */
  skip: z.int().check(z.minimum(0)),
});

type Cursor = z.output<typeof cursorSchema>;

export interface SubjectPage {
  /** Any page but the last may be empty. */
  readonly data: readonly Finding[];
  readonly cursor: string | null;
}

export async function subjectPage(
  deployment: Deployment,
  erasers: Erasers,
  { id, digest, from, cursor }: { id: string; digest: string; from?: Scope; cursor?: string },
): Promise<SubjectPage> {
  const { clock } = deployment.runtime;
  let at: Cursor = cursor
    ? decodeCursor(cursorSchema, cursor, "a cursor of this subject's data")
    : { skip: 0 };
  const pass = newPass(
    deployment,
    { id, digest, dryRun: true, round: 1, notes: NO_NOTES, visited: unpackVisited(at.visited) },
    { erasers: erasersIn(erasers), listsAll: true },
    from,
  );
  const stages = { requests: eraseRequests, logs: eraseLogs, ...eraserStages(erasers) };
  const page = newPage<Finding>();
  const until = (at: Cursor): SubjectPage => ({
    data: page.items,
    cursor: encodeCursor(at),
  });
  const began = clock.now();
  for (let calls = 0; calls < PAGE.calls && Math.abs(clock.now() - began) < PAGE.ms; calls++) {
    const { found, next } = await advance(pass, stages, at);
    for (const [skip, finding] of found.filter(({ data }) => data !== undefined).entries()) {
      if (skip < at.skip) continue;
      if (page.isFull()) return until({ ...at, skip });
      page.add(finding);
    }
    if (!next) return { data: page.items, cursor: null };
    at = { ...next, visited: packVisited(pass.erasure, PLACES_REMEMBERED), skip: 0 };
  }
  return until(at);
}
