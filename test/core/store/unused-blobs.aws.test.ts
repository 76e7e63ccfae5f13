import { expect, it } from 'vitest';
import { deployOnMoto } from '../../targets/aws/harness/suite.ts';

const aws = await deployOnMoto({ folder: 'test/fixtures/notebook' });
const DAY = 86_400;

async function note(letter: string) {
  await aws.post('/commands/Write', { id: 'n', letter, length: 360_000 });
  await aws.idle();
}

async function blobsOf(...partitions: string[]) {
  const pages = await Promise.all(partitions.map((pk) => aws.ports.store.query(pk)));
  return pages.flatMap(({ items }) => items.map(({ blob }) => blob));
}

const exist = (blobs: string[]) =>
  Promise.all(
    blobs.map((blob) =>
      aws.ports.blobs.get(blob).then(
        () => true,
        () => false,
      ),
    ),
  );

it('removes replaced blobs within its grants, once no backup of the table can name them', async () => {
  await aws.advance(10);
  await note('a');
  const replaced = await blobsOf('snapshot#note#n', 'view#notes.pages#1', 'view#notes.copies#1');
  await note('b');
  const dropped = await blobsOf('view#notes.pages#1');
  await aws.post('/rebuilds/pages');
  await aws.advance(35 * DAY);
  expect(await exist([...replaced, ...dropped])).toEqual(Array(5).fill(true));

  await aws.advance(2 * DAY);
  expect(await exist([...replaced, ...dropped])).toEqual(Array(5).fill(false));
  const live = await blobsOf('snapshot#note#n', 'view#notes.pages#2', 'view#notes.copies#1');
  expect(await exist(live)).toEqual(Array(4).fill(true));
});
