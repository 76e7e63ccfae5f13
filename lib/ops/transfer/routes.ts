import * as z from 'zod/mini';
import { behindMarks } from '../../core/delivery/index.ts';
import { limits } from '../../core/ports/index.ts';
import { paging } from '../../http/parameters.ts';
import { type Route, route } from '../../http/route.ts';
import { endImport, indexAgain, personalTypes } from '../erasure/index.ts';
import { withoutErased } from './erased.ts';
import { exportPage } from './export.ts';
import { importLines } from './import.ts';
import { lineSchema } from './lines.ts';

export const transferRoutes: readonly Route[] = [
  route({
    method: 'GET',
    path: '/export',
    access: 'operate',
    summary: 'Read every log, with what an import needs beside, a page at a time',
    query: z.object({ cursor: paging.cursor, unfinished: z._default(z.enum(['refuse', 'leave']), 'refuse') }),
    responses: { 200: 'Lines, and the cursor of the next page', 409: 'Work that would stay behind' },
    handle: ({ query }, context) =>
      exportPage(context, { cursor: query.cursor, leave: query.unfinished === 'leave' }),
  }),
  route({
    method: 'POST',
    path: '/import',
    access: 'operate',
    summary: "Store an export's lines, in their order, as history: it fills views and sets off no processor",
    body: z.array(lineSchema).check(z.maxLength(limits.eventsPerRequest)),
    responses: { 200: 'How many events were new, and how many known', 409: 'A log here differs' },
    async handle({ body }, context) {
      try {
        const lines = await withoutErased(context, body);
        const imported = await behindMarks(context.runtime, () => importLines(context, lines));
        if (lines.some(({ kind }) => kind === 'end')) await endImport(context);
        return imported;
      } finally {
        // Imported logs keep their times, so they lie behind the point up to which subjects have been indexed.
        if (personalTypes(context.app).size > 0) await indexAgain(context);
      }
    },
  }),
];
