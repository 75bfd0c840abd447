import { posix } from 'node:path';
import { isFixture, isNamedAsTest } from '../change/code-files.js';
import { changedTestFiles } from '../change/sides.js';
import type { Unit } from '../change/units.js';
import type { TestRun } from '../evidence/test-run.js';
import { namesWhere, ranOf, tallyIn, totalOf } from '../evidence/test-run.js';
import { languageOf } from '../languages/languages.js';
import type { Question } from './experiment.js';
import type { Edit } from './trial.js';

// Running some of the tests. Taking the other files out of a scratch tree does that under any runner.

const DECLARES_TESTS = /^\s*(\w+\.)?(test|it|describe|suite)(\.\w+)*\s*[(`]|\brequire\(['"]tape?['"]\)/m;

/** Whether a runner finds tests in a file of the test side, in a language whose test files stand alone. */
export const holdsTests = (path: string, read: (path: string) => string): boolean =>
  languageOf(path)?.calls !== undefined &&
  !isFixture(path) &&
  (isNamedAsTest(path) ? posix.basename(path) !== 'conftest.py' : DECLARES_TESTS.test(read(path)));

export const testFilesOf = ({ files }: Pick<Question, 'files'>): string[] =>
  files.tests.filter((path) => holdsTests(path, files.read));

export const keepingOnly = (kept: readonly string[], question: Pick<Question, 'files'>): Edit[] =>
  testFilesOf(question)
    .filter((path) => !kept.includes(path))
    .map((path) => ({ kind: 'remove', path }));

/** The removals that leave some files. There are none unless that saves at least half of the files, and two. */
export function narrowingTo(kept: readonly string[], question: Pick<Question, 'files'>): Edit[] {
  const removals = keepingOnly(kept, question);
  return removals.length >= Math.max(2, kept.length) ? removals : [];
}

/** The changed files of the test side, if all of them hold tests. A helper or a setting may bear on any test. */
export function changedTestsOnly({ sides, diffs, files }: Question): string[] | undefined {
  const changed = changedTestFiles(sides);
  const old = new Map(diffs.tests.map(({ path, origin = path, before }) => [origin, before]));
  const read = (path: string) => old.get(path) || files.read(path);
  return changed.every((path) => isNamedAsTest(path) || holdsTests(path, read)) ? changed : undefined;
}

/** Whether a run of some files did as they do in the whole run. One that names its files, or whose files need each other, does not. */
export const isPartOf = (whole: TestRun, part: TestRun): boolean =>
  part.fault === undefined &&
  totalOf(part, 'passed') > 0 &&
  namesWhere(part, (tally, name) => {
    const there = tallyIn(whole, name);
    return tally.failed > there.failed || (ranOf(there) > 0 && tally.skipped > there.skipped);
  }).length === 0;

const stemOf = (path: string) => posix.basename(path).replace(/\.\w+$/, '');

/** Whether another file of the test side may load one of these. */
export const isNamedByOtherTests = (paths: readonly string[], { files }: Question): boolean =>
  files.tests.some(
    (other) =>
      !paths.includes(other) &&
      languageOf(other) &&
      paths.some((path) => files.read(other).includes(`/${stemOf(path)}`)),
  );

/** Tells which test file is likeliest to notice a fault in a unit: the change's new tests name it, or the file is named after its own. */
export function likeliestFiles(question: Question): (unit: Unit) => string | undefined {
  const { files, diffs } = question;
  const added = new Map(diffs.tests.map(({ path, added }) => [path, added.map(({ text }) => text).join('\n')]));
  const all = testFilesOf(question);
  return ({ name, file }) => {
    const notation = languageOf(file.path)?.calls?.notation;
    const word = name.replace(/\.(constructor|__init__)$/, '').replace(/.*[.#]/, '');
    const scoreOf = (path: string) =>
      20 * Number(added.get(path)?.includes(word) === true) +
      8 * Number(stemOf(path).split(/[._-]/).includes(stemOf(file.path))) +
      6 * Number(added.has(path)) +
      Math.min(10, files.read(path).split(word, 11).length - 1);
    return all
      .filter((path) => languageOf(path)?.calls?.notation === notation)
      .map((path) => ({ path, score: scoreOf(path) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)[0]?.path;
  };
}
