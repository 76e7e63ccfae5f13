import { BadEvent } from 'baton-events';
import { expect, it, onTestFinished } from 'vitest';
import { serveLocally } from '../../lib/targets/embedded/server.ts';
import { noteAll, notesApp, openIncidents } from '../support/notes.ts';
import { run } from '../support/run.ts';
import { cli } from './support/cli.ts';

it('shows the incidents of a cause before it asks, and discards none that came later', async () => {
  const baton = await run(
    notesApp({ handle: ({ data }) => Promise.reject(new BadEvent(`bad "${data.text}"`)) }),
  );
  await noteAll(baton, 'A1', 'B2', 'C3').then(baton.idle);
  const { url, close } = await serveLocally(async (request, caller) => {
    if (request.method === 'POST') await noteAll(baton, 'D4', 'E5').then(baton.idle);
    return baton.api(request, caller);
  }, 0);
  onTestFinished(close);
  const [{ cause }] = await openIncidents(baton);

  const { out, err } = await cli(['incidents', 'discard', '--cause', cause, '--url', url], { answer: 'y' });
  for (const text of [
    'bad "A1"',
    'bad "C3"',
    'For each: notes.copier skips this Noted',
    'Discard 3 incidents',
  ])
    expect(err).toContain(text);
  expect(out).toBe('Discarded 3 incidents.\n');
  expect((await openIncidents(baton)).map(({ key }) => key).sort()).toEqual(['D', 'E']);
});
