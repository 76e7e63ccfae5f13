import { route } from 'baton-events';
import { testApp } from 'baton-events/testing';
import { expect, it, onTestFinished } from 'vitest';
import { notesApp } from '../support/notes.ts';

it('gives a test the error behind a 500, which the response does not show', async () => {
  const error = new TypeError('no price for tea');
  const handle = () => {
    throw error;
  };
  const app = await testApp(
    notesApp({}, { 'notes/price.ts': route({ method: 'POST', path: '/price', handle }) }),
  );
  onTestFinished(() => app.close());

  const answer = await app.post('/price', {});
  expect(answer.status).toBe(500);
  expect(answer.error).toBe(error);
  expect(JSON.stringify([answer.body, app.reports])).not.toContain('tea');
});
