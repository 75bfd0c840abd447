import { posix } from 'node:path';
import { isFixture, isNamedAsTest } from '../change/code-files.js';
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
