import { expect, it } from 'vitest';
import { JsonResponse } from '../../lib/http/json-response.ts';

const value = { name: 'Zoë 😀' };

it.each([
  ['text', (response) => response.text()],
  ['json', (response) => response.json()],
  ['bytes', async (response) => Buffer.from(await response.arrayBuffer())],
  ['blob', async (response) => (await response.blob()).text()],
  ['stream', (response) => new Response(response.body, response).text()],
  ['clone', (response) => response.clone().text()],
  ['head', (response) => [response.status, ...response.headers]],
])("gives the %s that Node's own response gives", async (_, read) => {
  expect(await read(new JsonResponse(value, 202))).toEqual(await read(Response.json(value, { status: 202 })));
});
