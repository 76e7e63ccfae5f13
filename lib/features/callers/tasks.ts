import * as z from 'zod/mini';
import type { Route } from '../../http/route.ts';
import { answerOwnTask, indexPaging, listOwnTasks } from '../workflows/index.ts';
import { callerRoute } from './route.ts';

export const taskRoutes: readonly Route[] = [
  callerRoute({
    method: 'GET',
    path: '/me/tasks',
    summary: 'List the open tasks that the caller may answer, the most urgent first',
    query: z.object(indexPaging),
    handle: ({ query, caller }, context) => listOwnTasks(context, caller, query),
  }),
  callerRoute({
    method: 'POST',
    path: '/me/tasks/{id}',
    summary: 'Answer a task as the signed-in caller. The body is the answer.',
    body: z.unknown(),
    responses: { 200: 'The answered task', 404: 'There is no such task for the caller', 409: 'It is closed' },
    handle: ({ params, body, actor, caller }, context) =>
      answerOwnTask(context, params.id, { answer: body, by: actor, caller }),
  }),
];
