import * as z from 'zod/mini';
import { openIncidentKeys } from '../../core/incidents/index.ts';
import type { Deployment, Runtime } from '../../core/runtime/index.ts';
import { newPage } from '../../core/store/index.ts';
import { IN_FLIGHT } from '../../features/workflows/index.ts';
import { decodeCursor, encodeCursor } from '../../http/parameters.ts';
import { BatonError } from '../../model/errors.ts';
import { EXPORT_FORMAT, type Line } from './lines.ts';
import { bookmarkSchema, type LeftBehind, leftBehindSchema } from './parts.ts';
import { copySections } from './sections.ts';
import { NAMED, recountSections, surveySections } from './survey.ts';

const PAGE_MS = 5000;

const LEAVE = 'To export without it, add --leave-unfinished (over HTTP, unfinished=leave).';

/**
 * An export looks for unfinished work, copies the store, and then counts again to prove that nothing has changed. It
 * relies on no clock for that.
 */
const PASSES = ['survey', 'copy', 'recount'] as const;

const SECTIONS = { survey: surveySections, copy: copySections, recount: recountSections };

const cursorSchema = z.object({
  pass: z.enum(PASSES),
  /** Work that is not finished may be left behind, so the copy is the only pass. */
  leave: z.boolean(),
  section: z.string(),
  bookmark: bookmarkSchema,
  /** The number of messages that the survey counted, minus the number that the recount has counted so far. */
  balance: z.int(),
  leftBehind: z.array(leftBehindSchema),
});

type ExportCursor = z.output<typeof cursorSchema>;

export interface ExportPage {
  /** Any page but the last may be empty. */
  readonly lines: readonly Line[];
  /** Null on the last page. */
  readonly cursor: string | null;
}

export async function exportPage(
  deployment: Deployment,
  { cursor, leave }: { cursor?: string; leave: boolean },
): Promise<ExportPage> {
  const { runtime } = deployment;
  const began = runtime.clock.now();
  const at: ExportCursor = cursor
    ? decodeCursor(cursorSchema, cursor, 'the cursor of an export')
    : { pass: leave ? 'copy' : 'survey', leave, section: '', bookmark: {}, balance: 0, leftBehind: [] };
  const page = newPage<Line>();
  for (const pass of at.leave ? (['copy'] as const) : PASSES.slice(PASSES.indexOf(at.pass))) {
    const from = pass === at.pass ? at : { section: '', bookmark: {} };
    if (pass === 'copy' && from.section === '')
      page.add({ kind: 'header', format: EXPORT_FORMAT, time: new Date(began).toISOString() });
    const sections = Object.entries(await SECTIONS[pass](deployment));
    for (const [name, read] of sections.sort(([a], [b]) => (a < b ? -1 : 1))) {
      if (name < from.section) continue;
      for await (const part of read(name === from.section ? from.bookmark : {})) {
        const { lines: own = [], leftBehind = [], messages = 0, bookmark } = part;
        for (const line of own) page.add(line);
        at.balance += pass === 'recount' ? -messages : messages;
        at.leftBehind = [...at.leftBehind, ...leftBehind];
        if (at.leftBehind.length > NAMED.pieces) throw unfinishedWork(at.leftBehind);
        if (!page.isFull() && Math.abs(runtime.clock.now() - began) < PAGE_MS) continue;
        const next: ExportCursor = { ...at, pass, section: name, bookmark };
        return { lines: page.items, cursor: encodeCursor(next) };
      }
    }
    if (at.leftBehind.length > 0) throw unfinishedWork(at.leftBehind);
  }
  if (at.balance !== 0) {
    const message = `The app stored events or commands during the export, which may hold only part of that work. Stop its traffic, and export again. ${LEAVE}`;
    throw new BatonError('app-busy', message, { status: 409 });
  }
  return { lines: [...page.items, await endLine(runtime)], cursor: null };
}

function unfinishedWork(found: readonly LeftBehind[]): BatonError {
  const named = found.slice(0, NAMED.pieces).map(({ description }) => `\n  ${description}`);
  const more = found.length > named.length ? '\n  and more' : '';
  return new BatonError(
    found.every(({ underWay }) => underWay) ? 'app-busy' : 'unfinished-work',
    `An import would not go on with this work:${named.join('')}${more}\nLet it finish, and export again. ${LEAVE}`,
    { status: 409 },
  );
}

async function endLine(runtime: Runtime): Promise<Line> {
  let openIncidents = 0;
  for await (const _ of openIncidentKeys(runtime)) openIncidents++;
  const runs = await runtime.store.lookup(...IN_FLIGHT, { limit: 5000 });
  return { kind: 'end', openIncidents, runsInFlight: runs.items.length };
}
