import { spec, testApp } from 'baton-events/testing';
import { expect, it, onTestFinished } from 'vitest';
import list from './recipes/lambdas/projects/list.ts';
import project, { ProjectStarted, StartProject } from './recipes/lambdas/projects/project.ts';

const folder = new URL('./recipes/lambdas', import.meta.url);
const roof = { tenant: 'north', name: 'roof' };

it('keeps tenants apart', async () => {
  const app = await testApp(folder);
  onTestFinished(app.close);
  const north = app.as({ id: 'u1', tenant: 'north' });
  const south = app.as({ id: 'u2', tenant: 'south' });

  await north.send(StartProject, { tenant: 'north', name: 'roof' });
  expect(await north.rows('projects')).toMatchObject([{ key: 'north:roof' }]);
  expect(await south.rows('projects')).toEqual([]);
  await expect(south.send(StartProject, { tenant: 'north', name: 'wall' })).rejects.toMatchObject({
    status: 403,
  });

  expect(await south.view('projects', 'north:roof')).toBeUndefined();
  await south.send(StartProject, { ...roof, tenant: 'south' });
  const colleague = app.as({ id: 'u3', tenant: 'north' });
  await expect(colleague.send(StartProject, roof)).rejects.toMatchObject({ code: 'name-taken' });
  expect(await colleague.view('projects', 'north:roof')).toEqual(roof);

  const stranger = app.as({ id: 'u4' });
  await expect(stranger.send(StartProject, roof)).rejects.toMatchObject({ status: 403 });
  expect(await stranger.rows('projects')).toEqual([]);
});

it('applies the same rules in a spec', async () => {
  await spec(project).as({ id: 'u2', tenant: 'south' }).when(StartProject(roof)).thenRefuses('not-allowed');
  await spec(project)
    .as({ id: 'u1', tenant: 'north' })
    .when(StartProject(roof))
    .thenEmits(ProjectStarted(roof));
  await spec(list)
    .as({ id: 'u1', tenant: 'north' })
    .given(ProjectStarted(roof))
    .when(ProjectStarted({ ...roof, tenant: 'south' }))
    .thenState({ 'north:roof': roof });
});
