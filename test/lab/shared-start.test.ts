import { expect, test } from 'vitest';
import { resultsIn, sharedSpec, sharingGroups } from '../../src/lab/shared-start.js';
import { ran } from '../support/experiments.js';

const specOf = (id, more = {}) => ({
  name: `probe ${id}`,
  source: 'change',
  tests: 'change',
  onlyFile: 'test/a.test.js',
  fault: { id, mode: 'on', against: '' },
  ...more,
});
const GROUP = [specOf(1), specOf(2)];
const [ONE, TWO, OWN] = ['test/gatewright-1-on-a.test.js', 'test/gatewright-2-on-a.test.js', 'test/a.test.js'];
const RENAMED = 'test/gatewright-999999999-none-a.test.js';
const OUTCOMES = { [`${RENAMED} > x`]: 'pass', [`${ONE} > x`]: 'fail', [`${TWO} > x`]: 'pass', [`${OWN} > x`]: 'pass' };
const NOTES = [`1 ${ONE}`, `2 ${TWO}`, `1 ${OWN}`];
const runOf = (outcomes = {}, notes = NOTES, more = {}) =>
  ran({ ...OUTCOMES, ...outcomes }, { notes: `${notes.join('\n')}\n`, ...more });

test('faults share starts evenly, and too few or a confirming run share none', () => {
  const sizesOf = (count, more) =>
    sharingGroups(Array.from({ length: count }, (_, id) => specOf(id, more))).map(({ length }) => length);
  expect([sizesOf(2), sizesOf(12), sizesOf(13), sizesOf(5, { alone: true })]).toEqual([[], [12], [7, 6], []]);
});

test('a copy takes its snapshots along, and no failure stops the run', () => {
  const { edits, bail, inTurn } = sharedSpec(GROUP.map((spec) => ({ ...spec, bail: true })));
  expect({ bail, inTurn }).toEqual({ bail: undefined, inTurn: true });
  expect(edits).toContainEqual({
    kind: 'copy',
    path: 'test/__snapshots__/gatewright-2-on-a.test.js.snap',
    from: 'test/__snapshots__/a.test.js.snap',
  });
});

test("each fault gets its own copy's result, under the file's own name", () => {
  const results = [...resultsIn(runOf(), GROUP).values()];
  expect(results.map(({ tests, notes }) => [tests.size, tests.get(`${OWN} > x`).failed, notes])).toEqual([
    [1, 1, `1 ${OWN}`],
    [1, 0, `2 ${OWN}`],
  ]);
});

test.each([
  ['the control fails', runOf({ [`${OWN} > x`]: 'fail' }), []],
  ["a test depends on its file's name", runOf({ [`${RENAMED} > x`]: 'fail' }), []],
  ['the control was not last', runOf({}, NOTES.toReversed()), []],
  ['the control noted nothing, as where files share a context', runOf({}, NOTES.slice(0, 2)), []],
  ['an error belongs to no copy', runOf({ 'Unhandled errors': 'unloaded' }), []],
  ['the run timed out', runOf({}, NOTES, { ending: 'timed-out' }), []],
  ['one did not reach its fault', runOf({}, NOTES.slice(1)), [2]],
  ['one would not have ended', runOf({}, [`endless ${TWO}`, ...NOTES]), [1]],
  ['the copies lack a test', runOf({ [`${OWN} > y`]: 'pass' }), []],
])('which results count where %s', (_, run, ids) => {
  expect([...resultsIn(run, GROUP).keys()].map(({ fault }) => fault.id)).toEqual(ids);
});
