import { isCode, isInTestFolder } from '../../change/code-files.js';
import type { FileDiff } from '../../change/file-diff.js';
import { diffsOf } from '../../change/renames.js';
import { sideOf } from '../../change/sides.js';
import { usedBySource } from '../../change/test-side.js';
import type { ChangedUnits } from '../../change/units.js';
import { unitsOf } from '../../change/units.js';
import type { Change } from '../../core/files/change.js';
import type { Matcher } from '../../core/globs.js';
import { matcher } from '../../core/globs.js';
import { sortedSet } from '../../core/order.js';
import { evidenceRules, TESTS_PROVIDER } from '../../policy/policy.js';
import type { Workspace } from '../workspace.js';
import { changedTexts } from './changed-lines.js';
import { readerIn } from './project-files.js';

/** The source side of a change, divided into units. */
export interface ChangedCode {
  sourcePaths: string[];
  /** Of those that are code. */
  diffs: FileDiff[];
  code: ChangedUnits;
}

/** What the policy lists, and what lies in a folder of tests at the top unless the product imports it. */
export async function testSideIn(workspace: Workspace, changes: readonly Change[]): Promise<Matcher> {
  const { root, base, policy, session } = workspace;
  const isListed = matcher(evidenceRules(policy).get(TESTS_PROVIDER)?.testFiles ?? [], workspace);
  const isEither = (path: string) => isListed(path) || isInTestFolder(path);
  const unlisted = changes
    .map(({ path }) => path)
    .filter((path) => isCode(path) && isInTestFolder(path) && !isListed(path));
  if (!base || !session.git || unlisted.length === 0) return isEither;
  const mentions = await session.git.search(base, [
    'test/',
    'tests/',
    'tests__/',
    'test.',
    'tests.',
    'tests import',
    'test import',
  ]);
  const files = { paths: sortedSet(mentions.map(({ path }) => path)), read: readerIn(root) };
  const product = await usedBySource(unlisted, files, isEither);
  return (path) => isEither(path) && !product.includes(path);
}

export async function changedCodeOf(workspace: Workspace, changes: readonly Change[] = []): Promise<ChangedCode> {
  const { git } = workspace.session;
  const isTestFile = await testSideIn(workspace, changes);
  const source = changes.filter(({ path }) => sideOf(path, isTestFile) !== 'tests');
  const files = source.filter(({ path }) => isCode(path));
  const diffs = git ? diffsOf(await changedTexts(git, files)) : [];
  // A change cannot call its own code generated.
  const isMarkedAtBase = files.length > 0 && !changes.some(({ path }) => path.endsWith('.gitattributes'));
  const attributes = isMarkedAtBase ? await git?.attributes(files.map(({ path }) => path)) : undefined;
  const written = diffs.filter(({ path }) => !/^(set|true)$/.test(attributes?.get(path)?.['linguist-generated'] ?? ''));
  const isExcluded = matcher(evidenceRules(workspace.policy).get(TESTS_PROVIDER)?.exclude ?? [], workspace);
  const sourcePaths = source.map(({ path }) => path);
  return { sourcePaths, diffs, code: await unitsOf(written, sourcePaths.filter(isExcluded)) };
}
