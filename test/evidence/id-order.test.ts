import { expect, test } from 'vitest';
import { IdTable } from '../../src/evidence/tables/id-table.js';

test.each([0, 1, 511, 5_000])('ids get the numbers that a Map gives them, when the first %i ascend', (ascending) => {
  const ids = [
    ...Array.from({ length: ascending }, (_, at) => String(at)),
    ...Array.from({ length: 9_000 }, (_, at) => (at % 1_000 === 7 ? '' : String((at * 7_919) % 6_001))),
  ];
  const known = new Map();
  const expected = ids.map((id) => known.set(id, known.get(id) ?? known.size).get(id));
  const table = new IdTable();
  expect(ids.map((id) => table.indexOf(id))).toEqual(expected);
  expect(expected.map((index) => table.idAt(index))).toEqual(ids);
});

test('a whole number is the same id as its digits', () => {
  const table = new IdTable();
  const numbers = [0, 9, 10, 99, 100, 1_000_000, 2 ** 31 - 1];
  const indexes = numbers.map((id) => table.indexOf(id));
  expect(indexes.map((index) => table.idAt(index))).toEqual(numbers.map(String));
  expect(numbers.map((id) => table.indexOf(String(id)))).toEqual(indexes);
});
