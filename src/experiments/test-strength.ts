import type { Site } from '../change/faults.js';
import { diffOf } from '../change/file-diff.js';
import { alteredTests } from '../change/gaming/altered-tests.js';
import { importedAmong } from '../change/imports.js';
import type { Version } from '../change/sides.js';
import type { Unit } from '../change/units.js';
import { isProduct, unitsOf } from '../change/units.js';
import { inTurns } from '../core/order.js';
import { plural, quoteSome } from '../core/text.js';
import { totalOf } from '../evidence/test-run.js';
import { digestOf } from '../integrity/digest.js';
import { languageOf } from '../languages/languages.js';
import type { Item } from '../verdict/details.js';
import { MERGED } from '../verdict/details.js';
import { QUESTION_CODES } from '../verdict/rules/experiments.js';
import type { Experiment, Question } from './experiment.js';
import { measured, notApplicable, unapproved, withoutRisk } from './experiment.js';
import { describeFault, FaultTree, FaultTrials } from './fault-trials.js';
import { changedNames, followingMoves, followingNames } from './following.js';
import { changedTestsOnly, keepingOnly } from './selection.js';
import type { Lab } from './trial.js';
import { RISKY_CONTROL, runOne } from './trial.js';

export const STRENGTH_METRIC = 'tests-weakened';

const MOST_FILES = 12;
const MOST_FAULTS = 48;
const MOST_NAMED = 3;
/** Where random numbers are drawn, a test may notice a slight fault by luck. */
const LUCK = { sign: /random|\brand\b/i, repeats: 4 };
/** Of `probeSeconds`. Tests that were dropped would otherwise need a person, so they get more. */
const SHARE = { edited: 1 / 20, dropped: 1 / 5 };
/** The slightest faults come first, since those are the first that a weaker test misses. */
const ORDER: Site['kind'][] = ['return', 'fine', 'condition', 'value', 'drop'];
const DEFINITION = /\b(?:function\*?|def|class|const|func(?: \(.*?\))?|fn)\s+(\w{3,})/g;

const wordsIn = (text: string) => new Set(text.match(/[\p{L}_$][\p{L}\d_$]*/gu));

/** The units that some tests name, and then those that these name. If the tests name none, any unit near them. */
async function unitsUnder(tests: string, { files, diffs, sides }: Question): Promise<Unit[]> {
  const words = wordsIn(tests);
  // Tests inside a source file are rewritten with it, so the base's could not be run.
  const product = files.source.filter(
    (path) => isProduct(path) && languageOf(path)?.faults && !sides.inline.some((one) => one.path === path),
  );
  const old = new Map(diffs.tests.map(({ path, before }) => [path, before]));
  const imported = await importedAmong(product, [...old.keys()], (path) => old.get(path) ?? '');
  const scoreOf = (path: string) =>
    Number(imported.includes(path)) * 3 +
    Number(words.has(path.replace(/.*\/|\.\w+$/g, ''))) +
    new Set([...files.read(path).matchAll(DEFINITION)].map(([, name = '']) => name).filter((name) => words.has(name)))
      .size;
  const nearest = product
    .map((path) => ({ path, score: scoreOf(path) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, MOST_FILES);
  const { units } = await unitsOf(
    nearest.map(({ path }) => diffOf(path, '', files.read(path))),
    [],
  );
  const namedIn = (names: ReadonlySet<string>) =>
    units.filter(({ name }) => names.has(name.replace(/\.(constructor|__init__)$/, '').replace(/.*[.#]/, '')));
  const direct = namedIn(words);
  const inner = namedIn(wordsIn(direct.flatMap(({ sites }) => sites.map(({ step }) => step.text)).join(' ')));
  return direct.length > 0 ? [...new Set([...direct, ...inner])] : units;
}

/** The faults of some units under one version of the tests, and under only some of its files where that runs. */
async function testsOf(
  units: readonly Unit[],
  tests: Version,
  only: readonly string[] | undefined,
  question: Question,
  lab: Lab,
): Promise<FaultTrials> {
  const removals = only ? keepingOnly(only, question) : [];
  const following = [...followingMoves(question, 'change'), ...followingNames(question, changedNames(question))];
  const edits = [...removals, ...(tests === 'base' ? following : [])];
  const tree = new FaultTree(units, { ...RISKY_CONTROL, name: 'strength', tests, edits });
  const control = await runOne(lab, tree.spec());
  if (removals.length > 0 && totalOf(control, 'passed') === 0) return testsOf(units, tests, undefined, question, lab);
  return new FaultTrials(tree, control, lab, question.flaky);
}

const itemOf = (unit: Unit, site: Site, by: readonly string[]): Item => ({
  name: unit.file.path,
  place: `${unit.file.path}:${site.line}`,
  version: digestOf([unit.digest, site.kind, unit.sites.indexOf(site)]),
  text: `${describeFault(site)} At the base, ${by.length > 0 ? quoteSome(by, 2) : 'a test'} noticed that.`,
});

/** What the base's tests noticed in the code under some edited tests, the change's must notice. */
export const testStrength: Experiment = async (question, lab) => {
  const { diffs, found, probing, approvals, reverts } = question;
  // Fewer tests are a question for a person, unless they are shown to be as strong.
  const dropped = [...(found[MERGED] ?? [])];
  const unshown = (gaps: readonly string[] = []) => measured({ items: { 'base-test-missing': dropped }, gaps });
  const edits = reverts ? [] : await alteredTests(diffs.tests, dropped.length > 0, changedNames(question));
  // A person is asked anyway about a test that fails on the new code, is skipped, or is gone with none in its place.
  const asked = QUESTION_CODES.flatMap((code) => found[code] ?? []).map(({ name }) => name);
  const altered = edits
    .filter(({ title }) => !title || !asked.some((name) => name.includes(title)))
    .map(({ text }) => text);
  if (altered.length === 0) return dropped.length > 0 ? unshown() : notApplicable('No test of the base was edited.');
  const instead = withoutRisk(question, 'The strength of the edited tests');
  if (instead) return instead.kind === 'inconclusive' ? instead : unshown(instead.gaps);
  const units = probing.most > 0 ? await unitsUnder(altered.join('\n'), question) : [];
  if (units.length === 0)
    return unshown(['The strength of the edited tests was not tried: no code under them takes a fault.']);

  const only = changedTestsOnly(question);
  const before = await testsOf(units, 'base', only, question, lab);
  const edited = await testsOf(units, 'change', only, question, lab);
  const queue = inTurns(
    units.map((unit) =>
      unit.sites
        .filter((site) => before.reaches(site))
        .toSorted((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind))
        .map((site) => ({ unit, site })),
    ),
  ).sort((a, b) => Number(edited.reaches(a.site)) - Number(edited.reaches(b.site)));

  const allowedMs = probing.seconds * 1000 * (dropped.length > 0 ? SHARE.dropped : SHARE.edited);
  const lost: Item[] = [];
  let noticed = 0;
  let tried = 0;
  for (const { unit, site } of queue.slice(0, MOST_FAULTS)) {
    const isEnough = unapproved(approvals, 'test-weakened', lost).length >= MOST_NAMED;
    if (isEnough || before.spentMs + edited.spentMs > allowedMs) break;
    tried++;
    const isLucky = [unit.file.text, ...diffs.tests.map(({ after }) => after)].some((text) => LUCK.sign.test(text));
    const under = async (trials: FaultTrials) =>
      trials.reaches(site) ? trials.fateOf(site, 'near', isLucky ? LUCK.repeats : 0) : ({ is: 'survived' } as const);
    const now = await under(edited);
    noticed += Number(now.is === 'noticed');
    const then = now.is === 'survived' ? await under(before) : undefined;
    // A test in another file may notice it too.
    if (
      then?.is === 'noticed' &&
      (await under(await testsOf(units, 'change', undefined, question, lab))).is === 'survived'
    )
      lost.push(itemOf(unit, site, then.by));
  }
  const isShown = lost.length > 0 || (only !== undefined && noticed > 0 && tried === queue.length);
  const isCutShort = lost.length === 0 && tried < queue.length;
  return measured({
    items: { 'test-weakened': lost, 'base-test-missing': isShown ? [] : dropped },
    n: tried,
    gaps: isCutShort
      ? [
          `Whether the edited tests are as strong as before was checked with ${tried} of ${plural(queue.length, 'possible fault')}, to save time.`,
        ]
      : [],
  });
};
