import { createHash } from 'node:crypto';
import { readFileSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import {
  AIWG_DECISION_PROFILE,
  buildQualificationReleaseRecord,
  checkQualificationRelease,
  evaluateExecutedQualification,
  executeAndEvaluateQualification,
  executeQualificationPlan,
  scanQualificationPrivacy,
  verifyQualificationArtifacts,
} from '../../../src/index.js';
import { evaluateQualification } from '../../../src/qualification/gates.js';
import { withQualificationPrivacyScan } from '../../../src/qualification/privacy.js';
import { deriveCacheLayerPins } from '../../../src/qualification/release-record.js';
import { captureQualificationLifetime } from '../../../src/workflows/library/lifetime.js';
import { digest, readJson, resealed } from '../../support/decisions.js';
import { CLEAN } from '../../support/engine.js';
import { dataPath, noData, Project, scratch } from '../../support/project.js';

const SURFACES = ['stdout', 'stderr', 'test-report', 'trace', 'receipt', 'snapshot', 'export', 'thrown-error'];
const CANARY = 'sé cret/"<k>"(1)+~?';
const captures = (content = '') =>
  SURFACES.map((surface) => ({ surface, content: surface === 'trace' ? content : '' }));
const numbered = (prefix, count) => Array.from({ length: count }, (_, at) => prefix + `${at + 1}`.padStart(2, '0'));
const IDS = [...numbered('C', 42), ...numbered('TV', 25)];
const failing = ({ gates }) =>
  gates
    .filter(({ status }) => status === 'fail')
    .map(({ id }) => id)
    .join(' ');
const passing = () => ({ outcome: 'pass' });
const never = () => new Promise(() => {});
const throwing = () => {
  throw new Error('PRIVATE');
};

function inputFor(ids, extra = {}, manifest = {}) {
  const suites = Object.values(AIWG_DECISION_PROFILE.suites);
  const cases = ids.map((id) => ({
    id,
    evidenceIds: suites.filter((suite) => suite.cases[0] === id).flatMap((suite) => suite.evidenceIds),
  }));
  return {
    manifest: {
      mode: 'offline',
      runId: 'run',
      generatedAt: '2026-01-01T00:00:00Z',
      sourceCommit: 'abc',
      dirty: false,
      cases,
      ...manifest,
    },
    artifactRoot: scratch(),
    executors: Object.fromEntries(ids.map((id) => [id, passing])),
    privacyCanaries: [CANARY],
    privacyCaptures: captures(),
    ...extra,
  };
}

describe('the library runner', () => {
  test('the 67 cases pass G0, G1, G2 and G4, and flags from the caller count for nothing', async () => {
    const claimed = vi.fn(() => true);
    const evidenceFlags = { 'immutable-splits': true, 'load-manifest-qualified': true };
    const input = inputFor(IDS, { evidenceChecks: { 'load-manifest-qualified': claimed } }, { evidenceFlags });
    expect(failing((await executeAndEvaluateQualification(input)).report)).toBe('G3 G5 G6');
    expect([claimed.mock.calls, AIWG_DECISION_PROFILE.inventory, AIWG_DECISION_PROFILE.pins.length]).toEqual([
      [],
      IDS,
      15,
    ]);
  });

  test.each([
    [undefined, {}, 'skip', 'executor-not-registered'],
    [passing, { mode: 'live' }, 'skip', 'live-evidence-unavailable'],
    [throwing, {}, 'fail', 'executor-failed'],
    [never, {}, 'fail', 'executor-failed'],
    [() => ({ outcome: 'skip' }), {}, 'fail', 'executor-failed'],
    [() => ({ outcome: 'pass', details: throwing }), {}, 'fail', 'details-sanitization-failed'],
    [() => ({ outcome: 'pass', details: () => ({ CANARY }) }), {}, 'fail', 'privacy-canary-detected'],
  ])('failure class %# is stored as its fixed name alone', async (executor, manifest, outcome, error) => {
    const input = inputFor(
      ['C01'],
      { executors: { C01: executor }, timeoutMs: 20, sanitizeDetails: (details) => details() },
      manifest,
    );
    await executeQualificationPlan(input);
    expect(readJson(join(input.artifactRoot, 'run/C01.json'))).toEqual({
      schemaVersion: 'decision-qualification-artifact/v1',
      runId: 'run',
      caseId: 'C01',
      outcome,
      error,
      durationMs: expect.any(Number),
      testEvidenceIds: expect.any(Array),
    });
  });

  test('details are dropped unless selected, and bounds are enforced', async () => {
    const executors = { C02: () => ({ outcome: 'pass', details: { count: 2, raw: 'x'.repeat(300) } }) };
    for (const [sanitizeDetails, details] of [
      [undefined, undefined],
      [({ count }) => ({ count }), { count: 2 }],
    ]) {
      const input = inputFor(['C02'], { executors, sanitizeDetails });
      await executeQualificationPlan(input);
      const path = join(input.artifactRoot, 'run/C02.json');
      expect(readJson(path).details).toEqual(details);
      if (process.platform !== 'win32') expect(statSync(path).mode & 0o777).toBe(0o600);
    }
    for (const bad of [
      { concurrency: 33 },
      { timeoutMs: 600_001 },
      { maxArtifactBytes: 2 ** 22 + 1 },
      { maxArtifactBytes: 256, sanitizeDetails: (all) => all },
    ])
      await expect(executeQualificationPlan(inputFor(['C02'], { executors, ...bad }))).rejects.toThrow();
    await expect(executeQualificationPlan(inputFor(['C02'], {}, { runId: '../up' }))).rejects.toThrow();
  });

  test('a blocking check that throws or hangs is its finding', async () => {
    const evidenceChecks = {
      'privacy-denied': throwing,
      'execution-uncertain': never,
      'p0-correctness-failed': () => false,
    };
    const { report } = await executeAndEvaluateQualification(inputFor(['C01'], { evidenceChecks, timeoutMs: 20 }));
    expect(report.gates[6].failed).toEqual(['finding:execution-uncertain', 'finding:privacy-denied']);
  });

  test('an edit between the phases shows', async () => {
    const input = inputFor(['C01'], { privacyCaptures: captures(CANARY), executors: { C01: throwing } });
    const run = await executeQualificationPlan(input);
    const reason = (change = {}) =>
      verifyQualificationArtifacts({ ...run, evidence: [{ ...run.evidence[0], ...change }] }, input.artifactRoot)[0]
        .reason;
    expect([
      reason(),
      reason({ outcome: 'pass' }),
      reason({ artifact: 'run/../run/C01.json' }),
      reason({ artifact: 'run' }),
      reason({ digest: digest(1) }),
    ]).toEqual([undefined, 'invalid-artifact', 'unsafe-path', 'not-file', 'digest-mismatch']);
    const { report, hashesVerified } = evaluateExecutedQualification(
      { ...run, evidenceFlags: { 'privacy-scan-clean': true } },
      input,
    );
    expect([hashesVerified, report.gates[2].missing]).toEqual([
      false,
      expect.arrayContaining(['evidence:privacy-scan-clean']),
    ]);
    const [folder, moved] = ['run', 'moved'].map((name) => join(input.artifactRoot, name));
    renameSync(folder, moved);
    symlinkSync(moved, folder);
    expect(reason()).toBe('unsafe-path');
    rmSync(folder);
    expect(reason()).toBe('missing');
  });
});

describe('the privacy scan', () => {
  const base64 = (prefix, encoding = 'base64') => Buffer.from(`${prefix}${CANARY}tail`).toString(encoding);
  test.each([
    CANARY,
    JSON.stringify(CANARY),
    JSON.stringify(JSON.stringify(CANARY)),
    's\\u00E9 cret\\/\\"\\u003ck\\u003e\\"(1)+~?',
    encodeURIComponent(CANARY),
    's%C3%A9%20cret/%22%3Ck%3E%22%281%29%2B~%3F',
    new URLSearchParams({ key: CANARY }).toString(),
    base64(''),
    base64('a'),
    base64('ab', 'base64url'),
    encodeURIComponent(base64('ab')),
    JSON.stringify(base64('').replace(/.{8}/g, '$&\n')),
  ])('finds %j', (content) => {
    expect(scanQualificationPrivacy(captures(content), [CANARY])).toEqual({
      clean: false,
      missing: [],
      affected: ['trace'],
    });
  });

  test('it needs all eight surfaces and a canary', () => {
    expect(
      scanQualificationPrivacy([...captures('100% \\u12 %ff'), { surface: 'activity-record', content: '' }], [CANARY])
        .clean,
    ).toBe(true);
    expect(scanQualificationPrivacy(captures().slice(1), [CANARY])).toMatchObject({
      clean: false,
      missing: ['stdout'],
    });
    expect(() => scanQualificationPrivacy(captures(), [])).toThrow();
  });
});

describe('release records', () => {
  const legacy = ({ digest: _, ...body }) => ({
    ...body,
    digest: `sha256:${createHash('sha256').update(JSON.stringify(body)).digest('hex')}`,
  });

  test.skipIf(noData)('the real version 1 record verifies on request, as HOLD on G3, G5 and G6', async () => {
    const text = (name) => readFileSync(dataPath('gates-and-decisions', name), 'utf8');
    const agent = await Project.create({ 'record.json': text('release-record.json') }).connect();
    expect(await agent.call('verify_report', { report: 'record.json' })).toMatchObject({
      ok: false,
      code: 'release-digest-mismatch',
    });
    expect(await agent.call('verify_report', { report: 'record.json', allowLegacyDigest: true })).toMatchObject({
      ok: true,
      decision: 'HOLD',
      failedGates: ['G3', 'G5', 'G6'],
      summary: expect.stringMatching(/^HOLD.*67 of 67.*G3, G5, G6/),
    });
    const record = JSON.parse(text('release-record.json'));
    const receiptReplay = text('cache-receiptReplay.json');
    const other = (runId) => JSON.stringify({ ...JSON.parse(receiptReplay), runId });
    expect(
      deriveCacheLayerPins({ receiptReplay, compilePrefixCache: other('a'), resultCache: other('b') }).receiptReplay,
    ).toEqual(record.cacheLayers.receiptReplay);
    expect((await executeAndEvaluateQualification(inputFor(IDS))).report.gates).toEqual(record.gates);
  });

  test('a record needs its pins, cannot be upgraded, and takes the legacy digest only in version 1', async () => {
    const run = await executeAndEvaluateQualification(inputFor(['C01']));
    const pins = Object.fromEntries(AIWG_DECISION_PROFILE.pins.map((name) => [name, digest(name)]));
    const build = (change = {}) =>
      buildQualificationReleaseRecord(run, {
        environment: 'test',
        commands: ['run'],
        pins: { ...pins, ...change },
        budgets: {},
        actuals: {},
        reviewer: null,
        integrity: {},
      });
    expect(() => build({ resultCache: pins.receiptReplay })).toThrow(/must differ/);
    expect(() => build({ seed: undefined })).toThrow();
    const [record, both] = [build(), { digestModes: ['canonical', 'legacy'] }];
    expect(checkQualificationRelease(record).decision).toBe('HOLD');
    expect(() => checkQualificationRelease(resealed({ ...record, decision: 'PROMOTE' }))).toThrow(/better than/);
    expect(() => checkQualificationRelease(legacy(record), both)).toThrow(/digest/);
    const old = legacy({ ...record, schemaVersion: 'decision-qualification-release/v1' });
    expect(() => checkQualificationRelease(old)).toThrow(/allowLegacyDigest/);
    expect(checkQualificationRelease(old, both).decision).toBe('HOLD');
  });
});

describe('what a library caller cannot assert', () => {
  test('the privacy flag comes only from a scan of all eight surfaces', async () => {
    const input = inputFor(IDS, { privacyCaptures: [] });
    const run = await executeQualificationPlan(input);
    const second = (manifest) =>
      [evaluateQualification(manifest), evaluateExecutedQualification(manifest, input).report].map(
        ({ gates }) => gates[2].status,
      );
    expect(second({ ...run, evidenceFlags: { 'privacy-scan-clean': true } })).toEqual(['fail', 'fail']);
    expect(second(withQualificationPrivacyScan(run, captures(), [CANARY]))).toEqual(['pass', 'pass']);
    for (const [given, canaries] of [
      [captures().slice(1), [CANARY]],
      [captures(CANARY), [CANARY]],
      [captures(), []],
    ])
      expect(second(withQualificationPrivacyScan(run, given, canaries))).toEqual(['fail', 'fail']);
    expect(evaluateQualification(run, undefined, true).gates[6].missing).toContain('evidence:evidence-hashes-verified');
  });

  test('cache pins promote only with their evidence, and a waiver never does', async () => {
    const { manifest, report } = await executeAndEvaluateQualification(inputFor(IDS));
    const layers = ['compilePrefixCache', 'receiptReplay', 'resultCache'];
    const evidence = (runId) =>
      JSON.stringify({
        schemaVersion: 'decision-qualification-evidence-manifest/v1',
        runId,
        evidence: [{ caseId: 'a', executable: true, outcome: 'pass' }],
      });
    const cacheLayers = deriveCacheLayerPins(Object.fromEntries(layers.map((name) => [name, evidence(name)])));
    const pinsFor = (names) => Object.fromEntries(names.map((name) => [name, digest(name)]));
    const decide = (more, status = 'pass') =>
      buildQualificationReleaseRecord(
        { manifest, report: { ...report, gates: report.gates.map((gate) => ({ ...gate, status })) } },
        {
          environment: 'test',
          commands: ['run'],
          pins: pinsFor(AIWG_DECISION_PROFILE.pins.filter((name) => !layers.includes(name))),
          budgets: { calls: 1 },
          actuals: { calls: 1 },
          reviewer: 'a reviewer',
          integrity: CLEAN,
          benchmark: { planDigest: digest(1), trustedPlanDigest: digest(1), decision: 'pass', sampleN: 9, minimumN: 9 },
          metrics: { overall: { sampleN: 9 } },
          integritySnapshot: { digest: digest(2), artifactCount: 1 },
          ...more,
        },
      ).decision;
    expect(decide({ cacheLayers })).toBe('PROMOTE');
    expect(decide({ cacheLayers }, 'waived')).toBe('HOLD');
    expect(decide({ pins: pinsFor(AIWG_DECISION_PROFILE.pins) })).toBe('HOLD');
    expect(() => decide({ cacheLayers: structuredClone(cacheLayers) })).toThrow(/deriveCacheLayerPins/);
  });
});

test.each([
  ['2025-12-30T00:00:00Z', 'pass'],
  ['2025-11-01T00:00:00Z', 'fail'],
  ['2026-01-01T06:00:00Z', 'fail'],
])('for a run on 1 January 2026, a load result of %s makes G5 %s', async (recordedAt, status) => {
  const path = join(scratch(), 'load.json');
  const manifest = { schema: 'decision-load-manifest/v1', mode: 'offline', bounds: { p95: 5 } };
  const load = {
    schemaVersion: 'decision-load-result/v1',
    manifest,
    manifestDigest: digest(manifest),
    mode: 'offline',
    observations: { p95: 1 },
    recordedAt,
  };
  writeFileSync(path, JSON.stringify(load));
  const { report } = await executeAndEvaluateQualification(
    inputFor(['C01'], { gateArtifacts: { 'load-manifest-qualified': path } }),
  );
  expect(report.gates[5].status).toBe(status);
});

test('a lifetime capture has the streams, the console and the error, and puts them back however it ends', async () => {
  const methods = () => [process.stdout.write, process.stderr.write, console.log, console.error];
  const spies = [
    vi.spyOn(process.stdout, 'write'),
    vi.spyOn(process.stderr, 'write'),
    vi.spyOn(console, 'log'),
    vi.spyOn(console, 'error'),
  ];
  for (const spy of spies) spy.mockImplementation(() => true);
  onTestFinished(() => vi.restoreAllMocks());
  const before = methods();
  const affected = async (work) =>
    scanQualificationPrivacy((await captureQualificationLifetime(work)).captures, [CANARY]).affected;
  expect(
    await affected(() => [CANARY.slice(0, 4), Buffer.from(CANARY.slice(4))].map((part) => process.stdout.write(part))),
  ).toEqual(['stdout']);
  expect(await affected(() => console.error({ a: { b: { c: { d: CANARY } } } }))).toEqual(['stderr']);
  expect(await affected(() => Promise.reject(new Error('outer', { cause: new Error(CANARY) })))).toEqual([
    'thrown-error',
  ]);
  const [quick, slow] = await Promise.all([
    captureQualificationLifetime(throwing),
    captureQualificationLifetime(() => new Promise((done) => setTimeout(() => done(console.log('late') && 7), 20))),
  ]);
  expect([quick.threw, slow.result, slow.captures[0].content]).toEqual([true, 7, 'late\n']);
  expect(methods()).toEqual(before);
});

test('a capture that is neither text nor bytes is not clean', () => {
  const surfaces = ['stdout', 'stderr', 'test-report', 'trace', 'receipt', 'snapshot', 'export', 'thrown-error'];
  const isClean = (content) =>
    withQualificationPrivacyScan(
      { evidenceFlags: {} },
      surfaces.map((surface) => ({ surface, content })),
      ['canary-1234'],
    ).evidenceFlags['privacy-scan-clean'];
  expect(['', ['canary-1234'], {}, undefined].map(isClean)).toEqual([true, false, false, false]);
});
