import { describe, expect, it } from 'vitest';
import { readBasket } from '../../lambdas/trades/basket-file.ts';
import { openIncidents } from '../support/notes.ts';
import { referenceApp, run, tempFolder } from '../support/run.ts';

const app = await referenceApp();
const upload = (baton, rows: string[], headers = {}) =>
  baton.post('/baskets', rows.join('\n'), { 'content-type': 'text/csv', ...headers });

async function placed(baton, account: string) {
  await baton.idle();
  return (await baton.log('account', account))
    .filter(({ type }) => type === 'TradePlaced')
    .map(({ data }) => data.shares);
}

describe('a basket', () => {
  it('is placed in order, with what can be repaired in its own place', async () => {
    const baton = await run(app);
    const cells = ['1', '2 SHARES', '3.00', '4 000', '"5,000,000"', '"6,0 shares"'];
    const answer = await upload(
      baton,
      cells.map((shares) => `A,buy,msft,${shares}`),
    );

    expect(answer).toMatchObject({ status: 202, body: { rows: 6, basketId: expect.any(String) } });
    expect(await placed(baton, 'A')).toEqual([1, 2, 3, 4000, 5_000_000, 6]);
    expect((await baton.log('account', 'A'))[6].data).toEqual({ side: 'BUY', symbol: 'MSFT', shares: 1 });
    expect(await openIncidents(baton)).toEqual([]);
  });

  it.each(['lots', '4O0', '"1,200"', '1.200', '1.5', '-5', '0', '', '1e3', '0x10', '2 lots', '1 20'])(
    'never guesses what %s means',
    async (shares) => {
      const baton = await run(app);
      await upload(baton, [`A,BUY,MSFT,${shares}`]);

      expect(await placed(baton, 'A')).toEqual([]);
      expect(await openIncidents(baton)).toMatchObject([
        { error: { message: expect.stringContaining('shares') } },
      ]);
    },
  );

  it('holds one account through a restart and an edit, while another trade arrives', async () => {
    const data = tempFolder();
    const first = await run(app, { data });
    await upload(first, ['A,BUY,X,1', 'A,BUY,X,lots', 'B,BUY,X,9', 'A,BUY,X,3', 'A,BUY,X,4']);
    expect([await placed(first, 'A'), await placed(first, 'B')]).toEqual([[1], [9]]);
    await first.close();

    const baton = await run(app, { data, clock: first.clock });
    const [{ id, event, held, attempts }] = await openIncidents(baton);
    expect([held, attempts]).toEqual([2, 1]);
    expect(
      (await baton.post(`/incidents/${id}/retry`, { data: { ...event.data, account: 'B' } })).status,
    ).toBe(400);
    await Promise.all([
      baton.post(`/incidents/${id}/retry`, { data: { ...event.data, shares: '2' } }),
      upload(baton, ['A,BUY,X,5']),
    ]);

    expect(await placed(baton, 'A')).toEqual([1, 2, 3, 4, 5]);
    expect(await openIncidents(baton)).toEqual([]);
  });

  it('places nothing twice under one Idempotency-Key, also when the first try was cut short', async () => {
    const baton = await run(app);
    const rows = Array.from({ length: 3000 }, (_, n) => `${'AB'[n % 2]},BUY,X,${n + 1}`);
    const headers = { 'Idempotency-Key': 'morning' };
    const { store } = baton.runtime;
    const { write } = store;
    let claims = 0;
    store.write = (writes) =>
      writes.some(({ put }) => put?.pk.startsWith('id#')) && ++claims === 5
        ? Promise.reject(new Error('down'))
        : write(writes);

    expect((await upload(baton, rows, headers)).status).toBe(202);
    const [second, third] = await Promise.all([upload(baton, rows, headers), upload(baton, rows, headers)]);

    expect(third.body).toEqual(second.body);
    expect(await placed(baton, 'A')).toEqual(Array.from({ length: 1500 }, (_, n) => 2 * n + 1));
    expect(await upload(baton, rows.slice(1), headers)).toMatchObject({
      status: 409,
      body: { detail: expect.stringContaining('Idempotency-Key') },
    });
  });
});

describe('a basket file', () => {
  const clean = [
    ['007', 'BUY', 'BRK.B', '15'],
    ['A2', 'SELL', 'X', '3'],
  ];
  const cellsOf = (text) =>
    readBasket(text).map(({ account, side, symbol, shares }) => [account, side, symbol, shares]);

  it.each([
    ['no header', '007,BUY,BRK.B,15\nA2,SELL,X,3\n'],
    [
      'a spreadsheet’s form',
      '\ufeffMonday, desk 4;;;\r\n;;;\r\nACCOUNT;Side;symbol;Shares\r\n 007 ;BUY;"BRK.B";15\r\n;;;\r\nA2;SELL;X;3',
    ],
    [
      'tabs and other columns',
      'note\tshares\tsymbol\tside\taccount\n\t15\tBRK.B\tBUY\t007\nrush\t3\tX\tSELL\tA2',
    ],
    ['a title and no header', 'What to buy today\n\n007,BUY,BRK.B,15,,\rA2\u00a0,SELL,X,3,,'],
    [
      'two files in one',
      'account,side,symbol,shares\n007,BUY,BRK.B,15\naccount,side,symbol,shares\nA2,SELL,X,3',
    ],
  ])('reads the same with %s', (_, text) => {
    expect(cellsOf(text)).toEqual(clean);
  });

  it.each([
    ['', 'no trades'],
    ['account,side,symbol,shares\n', 'no trades'],
    ['A,BUY,X,1\nA,BUY,X,1,200', 'Line 2: "200"'],
    ['account,side,symbol,shares,note\nA,BUY,X,1,200,', 'Line 2: "200"'],
    ['A,BUY,X,1\nA,BUY,5', 'Line 2: has 3 of the 4 cells'],
    ['A BUY X 1\nA,BUY,X,1', 'Line 1: has 1 of the 4 cells'],
    ['account,side,symbol,amount\nA,BUY,X,1', 'no column "shares"'],
    ['A,BUY,X,1\n,BUY,X,1', 'Line 2: the account is empty'],
    ['4.81E+11,BUY,X,1', 'was garbled'],
    ['A,BUY,X,1\nTotal,,,1', 'Line 2: has no side'],
    ['A,BUY,"X,1\nA,BUY,X,1', 'not valid CSV'],
    ['A,BUY,X,1\n'.repeat(50_001), 'limit of 50000 rows'],
  ])('is refused with the cause: %#', (text, cause) => {
    expect(() => readBasket(text)).toThrow(cause);
  });
});
