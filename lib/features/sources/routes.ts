import * as z from 'zod/mini';
import { checkedKey, storable } from '../../core/contracts/index.ts';
import { type Route, route } from '../../http/route.ts';
import { declaredOfKind } from '../../model/app.ts';
import { notFound } from '../../model/errors.ts';
import type { OutsideEvent, Source } from '../../model/source.ts';
import { admit } from './outside.ts';

export const sourceRoutes: readonly Route[] = [
  route({
    method: 'POST',
    path: '/sources/{id}',
    // The caller speaks for the outside system, which is more than a publisher may do.
    access: 'operate',
    summary: "Hand a source an EventBridge event, as its rule would. The source's pattern is not applied.",
    body: z.looseObject({
      id: z.string(),
      source: z.string(),
      'detail-type': z.string(),
      detail: z.unknown(),
    }),
    responses: { 202: 'Stored' },
    async handle({ params, body }, { runtime, app }) {
      const found = declaredOfKind<Source>(app, 'source').find(({ id }) => id === params.id);
      if (!found)
        throw notFound('unknown-source', `There is no source ${JSON.stringify(params.id.slice(0, 200))}`);
      checkedKey(body.id, 'body.id');
      const event = storable(body, 'body') as OutsideEvent;
      return Response.json(await admit(runtime, found.id, found.definition, event), { status: 202 });
    },
  }),
];
