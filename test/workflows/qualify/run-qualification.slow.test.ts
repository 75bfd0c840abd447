import { createHash, generateKeyPairSync } from 'node:crypto';
import { appendFileSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { Project } from '../../support/project.js';

const SAMPLE = 'fixtures/qualified-service';
const CANARY = 'canary-7f3a91c2';
const failing = ({ gates }) =>
  gates
    .filter(({ status }) => status === 'fail')
    .map(({ id }) => id)
    .join(' ');
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((path) => join(folder, path))
    .filter((path) => statSync(path).isFile());
const script = (code) => ({ argv: [process.execPath, '-e', code] });

async function bench(edit = (_plan, _commands, _policy) => {}, files = {}) {
  const policy = parse(readFileSync(`${SAMPLE}/gatewright.yaml`, 'utf8'));
  edit(policy.qualification.release, policy.commands, policy);
  const project = Project.create({ 'gatewright.yaml': policy, ...files }, SAMPLE);
  const agent = await project.connect();
  const qualify = (review = undefined) => agent.call('run_qualification', { plan: 'release', review });
  const approve = async ({ qualification }) =>
    (await project.cli(['approve', qualification], { answer: 'yes' })).json.approval;
  const release = async ({ qualification }) =>
    agent.call('summarize_release', { reports: [(await agent.call('evaluate_gates')).report], qualification });
  const stored = () =>
    filesIn(project.state)
      .map((path) => {
        const text = readFileSync(path, 'utf8');
        return text + Buffer.from(text.match(/"payload": ?"([^"]+)"/)?.[1] ?? '', 'base64');
      })
      .join();
  return { project, agent, qualify, approve, release, stored };
}

describe('run_qualification', () => {
  test('the sample promotes once reviewed; an artifact altered afterwards fails its gate and G6', async () => {
    const { project, agent, qualify, approve, release } = await bench();
    const first = await qualify();
    expect([first.decision, failing(first), first.needsHuman]).toEqual(['HOLD', 'G6', true]);
    const review = await approve(first);
    const before = filesIn(project.state);
    const second = await qualify(review);
    expect([second.decision, failing(second), second.gates.length, second.runId]).toEqual([
      'PROMOTE',
      '',
      7,
      first.runId,
    ]);
    const released = await release(second);
    expect(released).toMatchObject({ decision: 'PROMOTE', blockers: [] });
    const verify = (report) => agent.call('verify_report', { report });
    expect((await verify(released.release)).ok).toBe(true);

    const artifacts = filesIn(project.state).filter((path) => path.includes(second.runId) && !before.includes(path));
    for (const [name, gates] of Object.entries({
      contract: 'G0 G6',
      runtime: 'G0 G1 G6',
      redaction: 'G0 G2 G6',
      retries: 'G0 G4 G6',
      'evidence-flags': 'G2 G6',
      'immutable-splits': 'G3 G6',
      'calibration-qualified': 'G3 G6',
      'load-manifest-qualified': 'G5 G6',
      'review-decision-recorded': 'G6',
    })) {
      const path = artifacts.find((one) => one.endsWith(`${name}.json`));
      const bytes = readFileSync(path);
      appendFileSync(path, ' ');
      const found = await verify(second.qualification);
      expect([name, found.code, found.decision, failing(found)]).toEqual([name, 'artifact-altered', 'HOLD', gates]);
      if (name === 'contract')
        expect([(await release(second)).decision, (await verify(released.release)).ok]).toEqual(['HOLD', false]);
      writeFileSync(path, bytes);
    }

    project.write({ 'service.mjs': `${project.read('service.mjs')}\n` });
    expect(await qualify(review)).toMatchObject({ decision: 'HOLD', next: [expect.stringContaining('uncommitted')] });
    project.commit();
    expect(failing(await qualify(review))).toBe('G6');

    vi.useFakeTimers({ toFake: ['Date'], now: new Date('2200-01-01') });
    onTestFinished(() => vi.useRealTimers());
    expect(await verify(second.qualification)).toMatchObject({ ok: false, code: 'evidence-expired' });
  });

  test("where the policy names reviewers, only a reviewer's key gives a review", async () => {
    const { publicKey, privateKey } = generateKeyPairSync('ed25519');
    const spki = publicKey.export({ type: 'spki', format: 'der' });
    const reviewer = {
      keyId: `gw-${createHash('sha256').update(spki).digest('hex').slice(0, 24)}`,
      algorithm: 'Ed25519',
      encoding: 'spki-der-base64url',
      purposes: ['approval'],
      publicKey: spki.toString('base64url'),
    };
    const { project, qualify } = await bench((_plan, _commands, policy) =>
      Object.assign(policy, { trustRoot: { keys: [reviewer] } }),
    );
    const key = join(project.home, 'reviewer.pem');
    writeFileSync(key, privateKey.export({ type: 'pkcs8', format: 'pem' }), { mode: 0o600 });
    const { qualification } = await qualify();
    expect((await project.cli(['approve', qualification], { answer: 'yes' })).code).toBe(2);
    const { json, stderr } = await project.cli(['approve', qualification, '--key', key], { answer: 'yes' });
    expect(json?.path, stderr).toBeDefined();
    expect((await qualify(json.path)).decision).toBe('PROMOTE');
  });

  const without = (key) => (plan) => delete plan[key];
  test.each([
    ['no split plan', without('splitPlan'), 'G3'],
    ['no calibration and no load result', (plan) => without('calibration')(plan) && without('load')(plan), 'G3 G5'],
    ['no canaries', without('canaries'), 'G2'],
    ['a surface missing', (plan) => delete plan.captures.receipt, 'G2'],
    [
      'a split plan that is not the trusted one',
      (plan) => Object.assign(plan.splitPlan, { trustedDigest: `sha256:${'0'.repeat(64)}` }),
      'G3',
    ],
    [
      "the policy's stricter limits",
      (plan) => {
        plan.calibration.maximumCalibrationError = 0.01;
        plan.load.bounds.p95 = 1;
      },
      'G3 G5',
    ],
    ['a case without a command', (plan) => delete plan.cases[3].run, 'G0 G4'],
    ['a pattern that selects no test', (plan) => plan.cases[1].tests.push('absent'), 'G0 G1'],
    [
      'a check that cannot run',
      (_, commands) => Object.assign(commands['loads-cleanly'], { argv: ['./absent'] }),
      'G1',
    ],
    ['live mode', (plan) => Object.assign(plan, { mode: 'live' }), 'G0 G1 G2 G4 G5'],
  ])('%s fails its gates and no others', async (_, edit, gates) => {
    expect(failing(await (await bench(edit)).qualify())).toBe(`${gates} G6`);
  });

  test('an output left from before does not pass for one that the command wrote', async () => {
    const { project, qualify } = await bench(undefined, { 'trace.mjs': '' });
    project.write({ 'out/trace.log': 'clean\n' });
    expect(failing(await qualify())).toBe('G0 G2 G6');
  });

  test("no canary and no executor's error text is stored", async () => {
    const layer = (runId) => ({
      schemaVersion: 'decision-qualification-evidence-manifest/v1',
      runId,
      evidence: [{ caseId: CANARY, executable: true, outcome: 'pass' }],
    });
    const { qualify, stored } = await bench(
      (plan, commands) => {
        commands.load = script("throw new Error('ITS-OWN-WORDS ' + btoa('x' + process.env.GATEWRIGHT_CANARY))");
        plan.cacheLayers = { compilePrefixCache: 'a.json', receiptReplay: 'b.json', resultCache: 'c.json' };
      },
      { 'a.json': layer('a'), 'b.json': layer('b'), 'c.json': layer('c') },
    );
    const result = await qualify();
    expect([failing(result), result.next]).toEqual([
      'G0 G2 G5 G6',
      expect.arrayContaining(['A canary appears in stderr.']),
    ]);
    expect(JSON.stringify(result) + stored()).not.toMatch(new RegExp(`ITS-OWN-WORDS|${CANARY}`));
  });

  test.each([
    [
      'an exceeded budget and drifting labels',
      (plan) =>
        Object.assign(plan, {
          budgets: { commands: 1 },
          stability: { samples: 'moved.json', maximumChangedRate: 0.1 },
        }),
      /budget.*stability/,
    ],
    [
      'cache layers without evidence',
      (plan) => Object.assign(plan, { cacheLayers: { compilePrefixCache: 'a', receiptReplay: 'b', resultCache: 'c' } }),
      /lacks the pins/,
    ],
  ])('seven passed gates make no release with %s', async (_, edit, message) => {
    const moved = Array.from({ length: 20 }, (_, at) => ({ id: `m${at}`, control: 'a', observed: 'b' }));
    const { qualify, approve, release } = await bench(edit, { 'moved.json': moved });
    const reviewed = await qualify(await approve(await qualify()));
    expect(reviewed.decision).toBe('PROMOTE');
    expect(await release(reviewed)).toMatchObject({
      decision: 'HOLD',
      blockers: [{ message: expect.stringMatching(message) }],
    });
  });
});

describe('evidence that must not pass', () => {
  test('inverted held-out predictions fail G3, reviewed or waived', async () => {
    const rows = readFileSync(`${SAMPLE}/heldout/samples.jsonl`, 'utf8').replace(
      /"probability":([\d.]+)/g,
      (_, p) => `"probability":${1 - p}`,
    );
    const { qualify, approve } = await bench((plan) => Object.assign(plan, { waive: { G3: 'None.' } }), {
      'heldout/samples.jsonl': rows,
    });
    const reviewed = await qualify(await approve(await qualify()));
    expect([reviewed.decision, failing(reviewed)]).toEqual(['HOLD', 'G3']);
    expect(reviewed.next).toContainEqual(expect.stringContaining('selective-risk'));
  });

  test.each([
    [-3_600_000, 'stale'],
    [3_600_000, 'future'],
  ])('a load result that is %i ms from now fails G5', async (shift, cause) => {
    const load = readFileSync(`${SAMPLE}/load.mjs`, 'utf8').replace('new Date()', `new Date(Date.now() + ${shift})`);
    const result = await (await bench(undefined, { 'load.mjs': load })).qualify();
    expect([failing(result), result.next[0]]).toEqual(['G5 G6', expect.stringContaining(cause)]);
  });
});

describe('waivers', () => {
  const waive = { G3: 'There is no model to calibrate.', G5: 'It serves one user.' };
  function ordinary(plan) {
    for (const key of ['splitPlan', 'calibration', 'load', 'budgets']) delete plan[key];
    plan.waive = waive;
  }

  test('let an ordinary project release, and are shown as waived everywhere', async () => {
    const { project, agent, qualify, approve, release } = await bench(ordinary);
    const reviewed = await qualify(await approve(await qualify()));
    const waived = Object.entries(waive).map(([id, reason]) =>
      expect.objectContaining({ id, status: 'waived', reason }),
    );
    expect(reviewed).toMatchObject({ decision: 'PROMOTE', gates: expect.arrayContaining(waived) });
    expect(await agent.call('verify_report', { report: reviewed.qualification })).toMatchObject({
      ok: true,
      gates: expect.arrayContaining(waived),
    });
    const released = await release(reviewed);
    expect(released).toMatchObject({ decision: 'PROMOTE', waived: ['G3', 'G5'] });
    expect((await agent.call('verify_report', { report: released.release })).ok).toBe(true);
    const page = await project.cli(['report', reviewed.qualification, '--format', 'markdown']);
    for (const text of [released.markdown, page.stdout]) expect(text).toMatch(/G5: .*\| waived \| It serves one user/);
    expect(released.markdown).toMatch(/Approved by .*outcomes of qualification/);
  });

  test('excuse no failure, come from no argument, and are refused under the profile', async () => {
    const { agent, qualify } = await bench((plan, commands) => {
      plan.waive = { G0: 'None.', G2: 'None.', G5: 'None.', G6: 'None.' };
      commands.load = script('throw process.env.GATEWRIGHT_CANARY');
    });
    // G5 fails too, since the plan names a load result and there is no good one.
    expect(failing(await qualify())).toBe('G0 G2 G5');
    expect(await agent.refusal('run_qualification', { plan: 'release', waive })).toMatch(/^arguments-invalid/);
    for (const [more, problem] of [
      [{ profile: 'aiwg-decision-v1', waive }, 'allows no waiver'],
      [{ waive: { G3: ' ' } }, 'give the reason'],
    ]) {
      const document = { qualification: { release: { cases: [{ id: 'C01' }], ...more } } };
      expect((await agent.call('validate_document', { document })).problems).toEqual([
        expect.stringContaining(problem),
      ]);
    }
  });
});

test('a waiver does not excuse a calibration or a load result that is past its limit', async () => {
  const { qualify } = await bench((plan) => {
    plan.waive = { G3: 'None.', G5: 'None.', G6: 'None.' };
    plan.calibration.maximumCalibrationError = 0.000001;
    plan.load.bounds = { unobserved: 0 };
  });
  expect(failing(await qualify())).toBe('G3 G5');
});

test.each([
  [{}, 'HOLD', 'G3'],
  [{ G3: 'We have no labelled data.' }, 'PROMOTE', ''],
])('a calibration alone, with the waivers %j, is a %s', async (waive, decision, gates) => {
  const { qualify } = await bench((plan) => {
    plan.waive = { G6: 'None.', ...waive };
    delete plan.splitPlan.samples;
  });
  const result = await qualify();
  expect([result.decision, failing(result)]).toEqual([decision, gates]);
  expect(result.next.join().includes('No held-out predictions were scored')).toBe(decision === 'HOLD');
});
