import { posix } from 'node:path';
import type { Version } from '../change/sides.js';
import type { TestRun } from '../evidence/test-run.js';
import { isRed, tallyIn, totalOf } from '../evidence/test-run.js';
import { SYNTAX_ERROR } from '../languages/language.js';
import { languageOf } from '../languages/languages.js';
import { isDependencyFile } from '../toolchains/toolchains.js';
import type { Item } from '../verdict/details.js';
import { named } from '../verdict/details.js';
import { finding } from '../verdict/finding.js';
import { baseOf, ownRunIsBase } from './controls.js';
import type { Answer, Experiment, Question } from './experiment.js';
import { inconclusive, measured, notApplicable, withoutRisk } from './experiment.js';
import type { Edit, Lab, TrialResult, TrialSpec } from './trial.js';
import { patienceFor, runOne } from './trial.js';

/** Languages that we have no parser for, and whose files are compiled whole before they run. */
const COMPILED = /\.(kt|scala|cs|fs|swift|c|cc|cpp|h|hpp|php|dart|exs?)$/;

/** Files that only set tools up. Spoiling one would stop the run without showing which code it reads. */
const isTooling = (path: string) => isDependencyFile(path) || /(^|\/)\.|\.config\.\w+$|(^|\/)tsconfig[^/]*$/.test(path);

export function spoiling(path: string): Edit[] {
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

/** The files outside a tree that its tests load in place of its own. */
async function readElsewhere(spec: TrialSpec, source: readonly string[], lab: Lab): Promise<Item[]> {
  const { notes } = await runOne(lab, { ...spec, tracesReads: true });
  const tails = new Set(source.map((path) => path.split('/').slice(-2).join('/')));
  const isOurs = (file: string) =>
    tails.has(file.split('/').slice(-2).join('/')) || (tails.has(posix.basename(file)) && !/node_modules/.test(file));
  return named(notes.split('\n').filter(isOurs).slice(0, 5));
}

/** Spoils the source of one tree, of which `whole` is the run. Tests that still pass there are reading other code. */
export async function proveIsolation(
  {
    tree,
    whole,
    files,
    risky,
  }: { tree: Version; whole: TrialResult; files: readonly string[]; risky: Question['risky'] },
  lab: Lab,
): Promise<Answer> {
  const source = files.filter((path) => !isTooling(path) && !/\.md$|(^|\/)LICEN[CS]E/i.test(path));
  if (whole.tests.size === 0 || source.length === 0) return notApplicable('There are no tests, or no source.');
  const plain: TrialSpec = {
    name: 'isolation',
    source: tree,
    tests: tree,
    bail: !isRed(whole),
    timeoutMs: patienceFor(whole),
  };
  async function notices(spec: TrialSpec): Promise<boolean> {
    const spoiled = await runOne(lab, spec);
    if (noticedSpoiling(whole, spoiled)) return true;
    // Its cause may have been mended since.
    return spoiled.cached === true && noticedSpoiling(whole, await runOne(lab, { ...spec, repeat: 1 }));
  }
  const edits = source.flatMap(spoiling);
  if (edits.length > 0 && (await notices({ ...plain, edits }))) return measured({});
  // In any other language an empty file is spoiled enough, but code may do anything with an empty setting.
  const instead = withoutRisk({ risky }, 'The isolation proof');
  if (instead && edits.length === 0) return instead;
  const emptied = source.map((path): Edit => ({ kind: 'write', path, text: '' }));
  if (!instead && (await notices({ ...plain, edits: emptied, risky: true }))) return measured({});
  return inconclusive(finding('tests-not-isolated', undefined), {
    details: { 'tests-not-isolated': await readElsewhere(plain, source, lab) },
  });
}

export const isolation: Experiment = async (question, lab) => {
  const { unfetched, baseFiles, risky } = question;
  if (ownRunIsBase(question)) return notApplicable('Nothing changed.');
  if (unfetched.length > 0) return inconclusive(finding('large-file-missing', [...unfetched]));
  return proveIsolation(
    { tree: 'base', whole: (await baseOf(question, lab)).run, files: baseFiles.source, risky },
    lab,
  );
};
