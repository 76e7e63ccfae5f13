// Old and new code side by side: a hotswap, a deploy that stops halfway, and what old functions store during a deploy.
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { deployOnMoto } from '../targets/aws/harness/suite.ts';

const version = (name: string) => ({
  folder: fileURLToPath(new URL(`./redeployed/${name}`, import.meta.url)),
});
const aws = await deployOnMoto(version('before'));
const before = aws.templates;
const after = await aws.synthesize(version('after'));

async function post(path: string, body?: unknown) {
  expect((await aws.post(path, body)).status).toBeLessThan(300);
  await aws.idle();
}

/** A worker keeps its registration for five seconds. */
const pause = (id: string) => post(`/subscribers/${id}/pause`).then(() => aws.advance(6));
const publish = (type: string, id: string) => post('/events', { type, data: { id } });
const openIncidents = async () => (await aws.get('/incidents?status=open')).body.incidents;
const mailed = (key: string) =>
  aws.logs.flatMap((line) => (line.subscriber === 'shop.mail' && line.key === key && line.message) || []);

/** Gives `shop.mail` the code that has dropped Closed, and changes nothing else. */
function hotswapped() {
  const templates = structuredClone(before);
  const mailIn = (all) =>
    all
      .flatMap(({ Resources }) => Object.values(Resources))
      .find(({ Properties }) => Properties?.Code && Properties.FunctionName.endsWith('shop_mail')).Properties;
  mailIn(templates).Code = mailIn(after).Code;
  return templates;
}

it('opens an incident for a type that a hotswap has dropped', async () => {
  await aws.deploy(hotswapped());
  for (const type of ['Closed', 'Opened']) await publish(type, 'swapped');
  const incidents = await openIncidents();
  expect(incidents).toMatchObject([{ event: { type: 'Closed' }, error: { code: 'unknown-type' } }]);
  await aws.deploy(before);
  await post(`/incidents/${incidents[0].id}/retry`);
  expect(mailed('swapped')).toEqual(['Closed', 'Opened']);
});

it('skips no event of a type that a hotswap drops after a failed deploy', async () => {
  await aws.deploy(after.slice(0, 1));
  await aws.deploy(hotswapped().slice(1));
  for (const type of ['Closed', 'Opened']) await publish(type, 'failed');
  await aws.deploy(before.slice(1));
  await aws.advance(40);
  expect(mailed('failed')).toEqual(['Closed', 'Opened']);
});

it('loses no message that an old function stores during a deploy', async () => {
  await aws.deploy(after.slice(0, 1));
  await pause('shop.archive');
  await publish('Filed', 'stranded');

  // The workflow now races, and the API, which is in the last stack, does not know that yet.
  await aws.deploy(after.slice(0, -1));
  await publish('Listed', 'lot');
  await pause('shop.sale');
  await post('/commands/Buy?wait=0', { id: 'lot' });
  await aws.advance(1);
  await publish('Withdrawn', 'lot');
  await aws.deploy(after);
  await aws.advance(400);

  const jobs = (await aws.get('/jobs')).body.jobs;
  const ofKind = (kind: string) => jobs.filter((job) => job.kind === kind);
  expect(ofKind('backfill-pointers')).toMatchObject([{ status: 'succeeded' }]);
  expect(ofKind('find-stranded')).toMatchObject([
    { status: 'failed', error: expect.stringContaining('Archive for key "stranded"') },
  ]);
  expect(aws.takeFaults()).toEqual([expect.stringContaining('job-failed')]);

  const sale = async () => (await aws.get('/workflows/sale/runs/lot')).body;
  expect((await sale()).status).toBe('waiting');
  await post('/subscribers/shop.sale/resume');
  await aws.advance(5);
  expect((await sale()).result).toBe('Buy');
});
