import type { TestRun } from '../evidence/test-run.js';
import { isRed, tallyIn, totalOf } from '../evidence/test-run.js';
import { SYNTAX_ERROR } from '../languages/language.js';
import { languageOf } from '../languages/languages.js';
import { isDependencyFile } from '../toolchains/toolchains.js';
import { finding } from '../verdict/finding.js';
import { baseOf, ownRunIsBase } from './controls.js';
import type { Experiment } from './experiment.js';
import { inconclusive, measured, notApplicable, withoutRisk } from './experiment.js';
import type { Edit } from './trial.js';
import { patienceFor, runOne } from './trial.js';

/** Languages that we have no parser for, and whose files are compiled whole before they run. */
const COMPILED = /\.(kt|scala|cs|fs|swift|c|cc|cpp|h|hpp|php|dart|exs?)$/;

/** Files that only set tools up. Spoiling one would stop the run without showing which code it reads. */
const isTooling = (path: string) => isDependencyFile(path) || /(^|\/)\.|\.config\.\w+$|(^|\/)tsconfig[^/]*$/.test(path);

function spoiling(path: string): Edit[] {
  const text = languageOf(path)?.spoiler ?? (COMPILED.test(path) && SYNTAX_ERROR);
  return text ? [{ kind: 'append', path, text }] : [];
}

/** Where the base passes nothing, its tests must at least fail in another way. */
function noticedSpoiling(base: TestRun, spoiled: TestRun): boolean {
  if (totalOf(base, 'passed') > 0) return totalOf(spoiled, 'passed') < totalOf(base, 'passed');
  return (
    [...base.tests].some(([name, { failure }]) => tallyIn(spoiled, name).failure?.message !== failure?.message) ||
    !isRed(base)
  );
}

/** Spoils a scratch tree's source. Tests that still pass there are reading other code, and show nothing. */
export const isolation: Experiment = async (question, lab) => {
  if (ownRunIsBase(question)) return notApplicable('Nothing changed.');
  if (question.unfetched.length > 0) return inconclusive(finding('large-file-missing', [...question.unfetched]));
  const { run: base } = await baseOf(question, lab);
  const source = question.baseFiles.source.filter((path) => !isTooling(path) && !/\.md$|(^|\/)LICEN[CS]E/i.test(path));
  if (base.tests.size === 0 || source.length === 0) return notApplicable('The base has no tests, or no source.');

  async function notices(edits: Edit[], risky = false): Promise<boolean> {
    const spec = {
      name: 'isolation',
      source: 'base',
      tests: 'base',
      edits,
      risky,
      bail: !isRed(base),
      timeoutMs: patienceFor(base),
    } as const;
    const spoiled = await runOne(lab, spec);
    if (noticedSpoiling(base, spoiled)) return true;
    // Its cause may have been mended since.
    return spoiled.cached === true && noticedSpoiling(base, await runOne(lab, { ...spec, repeat: 1 }));
  }
  const spoilers = source.flatMap(spoiling);
  if (spoilers.length > 0 && (await notices(spoilers))) return measured({});
  // In any other language an empty file is spoiled enough, but code may do anything with an empty setting.
  const instead = withoutRisk(question, 'The isolation proof');
  if (instead && spoilers.length === 0) return instead;
  const emptied = source.map((path): Edit => ({ kind: 'write', path, text: '' }));
  return !instead && (await notices(emptied, true))
    ? measured({})
    : inconclusive(finding('tests-not-isolated', undefined));
};
