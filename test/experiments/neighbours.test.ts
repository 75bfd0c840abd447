import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffOf } from '../../src/change/file-diff.js';
import { neighboursOf } from '../../src/experiments/calls/neighbours.js';
import { stockOf } from '../../src/experiments/calls/stock.js';

const STOCK = { words: [], numbers: [], others: [], turn: 0, takesIterators: false };
const call = (...args) => ({ fn: 'a#f', args });
const near = (args, stock = {}) => neighboursOf(call(...args), { ...STOCK, ...stock }).map((one) => one.args);
const day = (v) => ({ t: 'date', v });

test.each([
  ['a number', [12], {}, [[13], [11], [-12], [0], [24], [1000], [999]]],
  ['a number, by the literals of the code', [12], { numbers: [500] }, [[499], [500], [501]]],
  ['a text', ['a/Bc'], {}, [[''], ['/Bc'], ['a/B'], ['A/BC'], [' a/Bc'], ['aBc'], ['a//Bc']]],
  ['a text, by the words of the code', ['a/b'], { words: ['?'] }, [['a/b?'], ['?a/b'], ['a?/b']]],
  ['two texts', ['abcd'], { others: [call('wxyz')] }, [['abyz'], ['wxyz']]],
  [
    'a list',
    [[1, 2]],
    { takesIterators: true },
    [[[]], [[2]], [[2, 1]], [[1, 2, 2]], [[0, 2]], [{ t: 'iterator', items: [1, 2] }]],
  ],
  [
    'a record',
    [{ t: 'record', entries: [['a', true]] }],
    {},
    [[{ t: 'record', entries: [] }], [{ t: 'record', entries: [['a', false]] }]],
  ],
  [
    'dates',
    [day('2024-02-28'), day('2025-01-01')],
    {},
    [
      [day('2024-02-29'), day('2025-01-01')],
      [day('2025-01-01'), day('2025-01-01')],
    ],
  ],
  [
    'a call',
    ['a', 'b'],
    { others: [call('x', 'y', true)] },
    [
      ['b', 'a'],
      ['x', 'b'],
      ['a', 'b', true],
    ],
  ],
])('the neighbours of %s', (_, args, stock, some) => expect(near(args, stock)).toEqual(expect.arrayContaining(some)));

test('a call that did I/O has none, and a method of an object that did leaves that as it is', () => {
  const opened = { ...call('file'), io: true };
  expect(neighboursOf(opened, STOCK)).toEqual([]);
  const methods = neighboursOf({ fn: 'read', self: { t: 'made', call: opened, later: [] }, args: [3] }, STOCK);
  expect(methods.length).toBeGreaterThan(5);
  expect(new Set(methods.map(({ self }) => self.call))).toEqual(new Set([opened]));
});

test('a neighbour keeps the number and the types of its arguments, and whole numbers stay whole', () => {
  const typeOf = (value) => (Array.isArray(value) ? 'list' : `${typeof value} ${Number.isInteger(value)}`);
  const value = fc.oneof(fc.integer(), fc.string(), fc.boolean(), fc.array(fc.integer(), { maxLength: 4 }));
  fc.assert(
    fc.property(fc.array(value, { maxLength: 3 }), fc.nat(200), (args, turn) => {
      const all = near(args, { turn, words: ['#'], numbers: [0.5, 7] });
      expect(new Set([args, ...all].map((one) => one.map(typeOf).join())).size).toBe(1);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('the stock starts with what only one version of a line has, and takes a pattern apart', async () => {
  const before = "const far = 'far';\nconst f = (s) => /^ab[+-]\\d/.test(s) && s.length > 3; // 'remark'\n";
  const stock = await stockOf([diffOf('a.js', before, before.replace('+-', '+').replace('3', '4'))]);
  expect(stock).toEqual({ words: ['-', 'ab', '+', '1', 'far'], numbers: [3, 4] });
});
