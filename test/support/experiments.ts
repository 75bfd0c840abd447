import { isCode, isFixture } from '../../src/change/code-files.js';
import { changingDependencies } from '../../src/change/manifests.js';
import { diffsOf } from '../../src/change/renames.js';
import { sideOf, splitSides } from '../../src/change/sides.js';
import { unitsOf } from '../../src/change/units.js';
import { matcher } from '../../src/core/globs.js';
import { digestOfBytes } from '../../src/integrity/digest.js';
import { contentOf } from '../../src/lab/trial-cache.js';
import { isDependencyFile } from '../../src/toolchains/toolchains.js';
import { Approvals } from '../../src/verdict/approvals.js';

// Questions and labs for experiments, with no git and no process.

const TALLIES = {
  pass: { passed: 1 },
  skip: { skipped: 1 },
  fail: { failed: 1 },
  unloaded: { failed: 1 },
};

/** A trial's result from `{ name: 'pass' | 'skip' | 'fail' | 'unloaded' }`. A tally may stand in place of a word. */
export function ran(outcomes, more = {}) {
  const tallyOf = (name, outcome) => {
    const tally = { passed: 0, failed: 0, skipped: 0, ...(TALLIES[outcome] ?? outcome) };
    const { message = 'It failed.', place } = tally;
    return tally.failed > 0 ? { ...tally, failure: { name, message, place, isSuite: outcome === 'unloaded' } } : tally;
  };
  const tests = new Map(Object.entries(outcomes).map(([name, outcome]) => [name, tallyOf(name, outcome)]));
  return {
    tests,
    ending: 'ran',
    exits: { test: 0 },
    outputs: [],
    notes: '',
    needs: [],
    stopped: [],
    withheld: [],
    durationMs: 1,
    ...more,
  };
}

/** Answers each trial by its name: with a result, the next of a list, or what a function of the spec gives. */
export function fakeLab(results) {
  const known = new Map();
  const specs = [];
  function resultOf(spec) {
    const given = results[spec.name] ?? results[spec.name.split(' ')[0]];
    const nth = specs.filter(({ name }) => name === spec.name).length;
    const result = Array.isArray(given) ? given[nth] : given;
    if (!result) throw new Error(`The trial "${spec.name}" was not expected.`);
    specs.push(spec);
    return typeof result === 'function' ? result(spec) : result;
  }
  return {
    specs,
    names: () => specs.map(({ name }) => name),
    run: async (asked) =>
      asked.map((spec) => {
        // As on a machine that has no secrets to withhold.
        const id = `${contentOf({ ...spec, risky: false })} ${spec.repeat ?? 0}`;
        if (!known.has(id)) known.set(id, { ...resultOf(spec), wasCrowded: asked.length > 1 });
        return known.get(id);
      }),
  };
}

export const approving = (code, items) =>
  new Approvals('here', [
    {
      digest: 'approval',
      keyId: 'key',
      body: { workspaceId: 'here', grants: items.map(({ name, version }) => ({ code, name, version })) },
    },
  ]);

export const BASE_FILES = { 'src/a.js': 'export const a = () => 1;\n', 'test/a.test.js': '// Old.\n' };
export const BOTH_SIDES = { 'src/a.js': 'export const a = () => 2;\n', 'test/a.test.js': '// New.\n' };
const ALL_METRICS = ['tests-failed', 'base-tests-lost', 'work-unproven', 'probes-survived', 'silencers-added'];

/** The question about writing `files` over `base`. Null removes a file. */
export function questionOn({
  base = BASE_FILES,
  files = BOTH_SIDES,
  testFiles = ['test/**', '**/package.json'],
  wanted = ALL_METRICS,
  unseen = [],
  ...more
} = {}) {
  const idOf = (text) => (typeof text === 'string' ? digestOfBytes(text) : undefined);
  const changes = Object.entries(files)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, now]) => ({ path, before: idOf(base[path]), after: idOf(now), old: base[path] ?? '', now: now ?? '' }))
    .filter(({ before, after }) => before !== after);
  const isTestFile = matcher(testFiles);
  const paths = Object.keys({ ...base, ...files }).filter((path) => files[path] !== null);
  const sides = splitSides(
    {
      changes,
      isTestFile,
      manifests: changes.filter(({ path }) => sideOf(path, isTestFile) === 'both'),
      inline: [],
      pathsIn: (folder) => paths.filter((path) => path.startsWith(folder)),
    },
    unseen,
  );
  const onSide = (side) => Object.keys(base).filter((path) => sideOf(path, isTestFile) === side);
  const diffsIn = (side) => diffsOf(side.filter(({ path }) => isCode(path)));
  return {
    intent: 'fix',
    wanted: new Set(wanted),
    comparesWithBase: true,
    baselines: [],
    version: 'this source',
    sides,
    diffs: { source: diffsIn(sides.source), tests: diffsIn(sides.tests), settings: diffsOf(changes) },
    code: { units: [], altered: [], names: { gone: [], fresh: [] }, unparsed: [], excluded: [], onlyRetyped: [] },
    touched: [],
    unfetched: [],
    uninstalled: [],
    changedManifest: changingDependencies(changes.filter(({ path }) => isDependencyFile(path) && !isFixture(path))),
    promotedTests: [],
    baseFiles: { source: onSide('source'), tests: onSide('tests'), version: 'the base tests' },
    own: ran({ a: 'pass' }),
    commandFolders: [undefined],
    probing: { most: 200, seconds: 600, atOnce: 1 },
    isolatesFiles: true,
    risky: 'run',
    approvals: new Approvals('here', []),
    flaky: new Set(),
    found: {},
    heldBefore: [],
    files: {
      source: paths.filter((path) => sideOf(path, isTestFile) === 'source'),
      tests: paths.filter((path) => sideOf(path, isTestFile) === 'tests'),
      read: (path) => ({ ...base, ...files })[path] ?? '',
    },
    ...more,
  };
}

export const withUnits = async (question, excluded = []) => ({
  ...question,
  code: await unitsOf(question.diffs.source, excluded),
});

/** An answer in a word: its kind, the code of its doubt, or each finding with the names of its items. */
export function gistOf({ kind, finding, items = {} }) {
  if (kind !== 'measured') return finding?.code ?? kind;
  const found = Object.entries(items).filter(([, list]) => list.length > 0);
  return found.map(([code, list]) => `${code}: ${list.map(({ name }) => name).join(', ')}`).join('; ') || 'clean';
}
