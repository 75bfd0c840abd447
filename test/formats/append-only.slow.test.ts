import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import lock from '../../gate-packs/lock.json' with { type: 'json' };
import superseded from '../../gate-packs/superseded.json' with { type: 'json' };
import { resultOf } from '../../src/change-audit/findings.js';
import { BUILT_IN_PROVIDERS, GateRegistry } from '../../src/evidence/gate-registry.js';
import { PROVIDERS } from '../../src/evidence/providers/index.js';
import { reasonsOf } from '../../src/gates/report.js';
import { METHODS, REASONS } from '../../src/gates/vocabulary.js';
import { parsePolicy, RULE_KEYS, rulesDigestOf } from '../../src/policy/policy.js';
import { requireRederivable } from '../../src/verdict/derive.js';
import { FINDINGS_BY_HEADING } from '../../src/verdict/finding.js';
import { DOCUMENT_SCHEMAS } from '../../src/workflows/discover/document-schemas.js';
import { refusalOf } from '../support/engine.js';
import {
  expectVerifiedAsReleased,
  filesIn,
  GOLDEN,
  goldenBodies,
  goldenProject,
  layFiles,
  RELEASED,
} from '../support/golden.js';
import { digest, packOf } from '../support/packs.js';
import { junit, Project, scratch } from '../support/project.js';

const evaluations = goldenBodies('evaluation');
const missingFrom = (known, used) => [...new Set(used)].filter((name) => !known.includes(name));

test('a released provider keeps its digest, and each of its metrics keeps its kind', () => {
  for (const { unmergeable = [], ...released } of RELEASED.providers) {
    const today = BUILT_IN_PROVIDERS.find(({ id }) => id === released.id);
    expect(today).toMatchObject(released);
    expect((today.unmergeable ?? []).filter((name) => name in released.metrics)).toEqual(unmergeable);
  }
});

test('every shipped pack has the digest that the lock file gives it, and no released entry has moved', () => {
  const shipped = Object.entries(filesIn('gate-packs'))
    .filter(([path]) => path.includes('.gatepack.'))
    .map(([, text]) => parse(text));
  const locked = Object.fromEntries(Object.entries(lock).map(([id, entry]) => [id, entry.digest]));
  expect(Object.fromEntries(shipped.map((pack) => [pack.metadata.id, digest(pack)]))).toEqual(locked);
  expect(GateRegistry.snapshot(new GateRegistry(shipped)).packs.size).toBe(shipped.length);
  expect(locked).toMatchObject(RELEASED.packs);
  expect(
    Object.keys(lock)
      .filter((id) => lock[id].since === 1)
      .sort(),
  ).toEqual(Object.keys(RELEASED.packs).sort());
  expect(missingFrom(Object.keys(lock), Object.entries(superseded).flat())).toEqual([]);
});

test('the names of the first release stay reserved', () => {
  expect(refusalOf(() => new GateRegistry([packOf('core:tests/passing'), packOf('project:tests/passing')]))).toBe(
    'pack-shadows-shipped',
  );
  expect(refusalOf(() => new GateRegistry([], [BUILT_IN_PROVIDERS[0]]))).toBe('provider-duplicate');
  expect(
    PROVIDERS.filter(({ since }) => since === 1)
      .map(({ id }) => id)
      .sort(),
  ).toEqual(RELEASED.providers.map(({ id }) => id).sort());
});

test('every reason, method and finding in a released record is still in its catalogue, with the same outcome', () => {
  const rows = evaluations.flatMap(({ report, floorRows }) => [...report.gateEvidence, ...floorRows]);
  expect(missingFrom(REASONS, rows.flatMap(reasonsOf))).toEqual([]);
  expect(
    missingFrom(
      METHODS,
      rows.flatMap(({ statistic }) => statistic?.method ?? []),
    ),
  ).toEqual([]);
  const catalogue = Object.assign({}, ...Object.values(FINDINGS_BY_HEADING));
  const findings = [...evaluations, ...goldenBodies('qualification')].flatMap((body) => body.findings);
  for (const { code, outcome, needsHuman } of [
    ...findings,
    ...goldenBodies('release').flatMap(({ blockers }) => blockers),
  ]) {
    expect([catalogue[code].approvable === true, code]).toEqual([needsHuman, code]);
    if (!code.endsWith('-not-promoted')) expect(catalogue[code].outcome, code).toBe(outcome);
  }
  for (const { findings, exitCode } of goldenBodies('audit')) expect(resultOf(findings).exitCode).toBe(exitCode);
});

test('a released evaluation derives to the same rows, with none gained', () => {
  for (const evaluation of evaluations) expect(() => requireRederivable(evaluation, PROVIDERS)).not.toThrow();
});

test.each(['evaluation', 'approval', 'execution-package', 'audit', 'qualification', 'release', 'policy'])(
  'the schema of %s has no default',
  (kind) => {
    const defaults = [];
    z.toJSONSchema(DOCUMENT_SCHEMAS[kind], {
      io: 'input',
      override: ({ zodSchema, path }) => /default/.test(zodSchema._zod.def.type) && defaults.push(path.join('.')),
    });
    expect(defaults).toEqual([]);
  },
);

test('a policy key joins the digest of the rules only when it is set', () => {
  expect(rulesDigestOf(parsePolicy({}, 'policy'))).toBe(digest({}));
  expect(rulesDigestOf(parsePolicy({ protect: ['gold'], audit: null, workspaceId: 'a' }, 'policy'))).toBe(
    digest({ protect: ['gold'] }),
  );
  for (const key of RULE_KEYS) expect(rulesDigestOf({ [key]: 'set' })).toBe(digest({ [key]: 'set' }));
});

/** A build that has gained a metric, and ships packs, a bundle and a provider under names that a user already has. */
function laterRelease() {
  const folder = scratch();
  for (const path of [
    'package.json',
    'action.yml',
    'LICENSE',
    'conformance',
    'src',
    'tools',
    'scripts',
    'gate-packs',
    'profiles',
    'schemas',
  ])
    cpSync(path, join(folder, path), { recursive: true });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  const replace = (path, from, to) => {
    const text = readFileSync(join(folder, path), 'utf8');
    expect(text).toContain(from);
    writeFileSync(join(folder, path), text.replace(from, to));
  };
  replace(
    'src/evidence/providers/tests.ts',
    "'tests-flaky': { kind:",
    "'tests-slow': { kind: 'proportion' }, 'tests-flaky': { kind:",
  );
  replace(
    'src/evidence/providers/index.ts',
    '  screeningProvider,',
    "  screeningProvider, { ...scalarProvider, id: 'later/v1', since: 99 },",
  );
  const packs = ['core:tests/later', 'core:later/few-misses', 'core:tests/better'].map((id) => packOf(id));
  layFiles(join(folder, 'gate-packs'), {
    ...Object.fromEntries(packs.map((pack, at) => [`${at}.gatepack.json`, JSON.stringify(pack)])),
    'lock.json': JSON.stringify({
      ...lock,
      ...Object.fromEntries(packs.map((pack) => [pack.metadata.id, { since: 99, digest: digest(pack) }])),
    }),
    'superseded.json': JSON.stringify({ 'core:tests/passing': 'core:tests/better' }),
  });
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: folder });
  return join(folder, 'dist/main.js');
}

test("golden records verify under a later release, whose names yield to a user's", async () => {
  const main = laterRelease();
  const flags = ['--allow-bundle-providers'];
  for (const golden of [GOLDEN.packs, GOLDEN.trust])
    await expectVerifiedAsReleased(await goldenProject(golden).serve({ main, flags }), golden);

  const project = goldenProject(GOLDEN.names);
  const agent = await project.serve({ main, flags });
  await expectVerifiedAsReleased(agent, GOLDEN.names);
  const packNamed = async (id) => (await agent.call('discover_gate_packs', { id })).packs[0];
  expect(await packNamed('tests/later')).toMatchObject({ id: 'project:tests/later', floor: true });
  expect(await packNamed('few-misses')).toMatchObject({ id: 'extension:later/few-misses', floor: true });
  expect(await packNamed('core:tests/later')).toMatchObject({ id: 'core:tests/later' });
  project.write({ 'out/junit.xml': junit({ a: 'passed' }), 'out/later.jsonl': '{"missed":false}\n{"missed":true}\n' });
  expect((await agent.call('evaluate_gates', { evidence: ['out/junit.xml'] })).decision).toBe('PROMOTE');

  expect(await packNamed('core:tests/passing')).toMatchObject({ supersededBy: 'core:tests/better' });
  expect(await packNamed('core:tests/better')).toMatchObject({ supersedes: ['core:tests/passing'] });
  const fresh = Project.create();
  execFileSync(process.execPath, [main, 'init'], { cwd: fresh.root });
  expect(parse(fresh.read('gatewright.yaml')).gates.floors).toContainEqual({ use: 'core:tests/better' });
});
