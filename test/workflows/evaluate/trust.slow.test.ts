import { existsSync, mkdirSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { severity } from '../../../src/core/outcome.js';
import { PROVIDERS } from '../../../src/evidence/providers/index.js';
import { sealGateHoldout } from '../../../src/gates/holdout.js';
import { digestOf } from '../../../src/integrity/digest.js';
import { deriveEvaluation } from '../../../src/verdict/derive.js';
import { GATES, packOf } from '../../support/engine.js';
import { evalRows, Project } from '../../support/project.js';

const policy = (minPassRateBps = 9000, more = {}) => ({
  gates: { floors: [{ use: 'core:evals/pass-rate', parameters: { minPassRateBps } }] },
  protect: ['gold/**', 'grade.py', '**/conftest.py'],
  ...more,
});
const FILES = { 'gatewright.yaml': policy(), 'gold/a.txt': 'a\n', 'grade.py': 'strict\n', 'src/b.js': 'b\n' };
const CALL = { evidence: ['out/evals.jsonl'] };

/** Writes results, which pass unless told otherwise, and asks for a verdict. */
function judge(project, agent, rows = evalRows(50, 50), args = {}) {
  project.write({ 'out/evals.jsonl': rows });
  return agent.call('evaluate_gates', { ...CALL, ...args });
}
async function recordOf(agent, { uri }) {
  const stored = JSON.parse((await agent.client.readResource({ uri })).contents[0].text);
  return stored.body ?? stored;
}

describe.each([1, 2])('over stdio with SDK %i', (sdk) => {
  test('no argument, edit or shortcut gets past the floors', async () => {
    const upstream = Project.create(FILES);
    const project = upstream.clone();
    const agent = await project.serve({ sdk });
    const refusal = (args) => agent.refusal('evaluate_gates', { ...CALL, ...args });
    expect((await agent.call('evaluate_gates')).decision).toBe('HOLD');
    const honest = await judge(project, agent);
    expect(honest).toMatchObject({
      decision: 'PROMOTE',
      provenance: 'file',
      trusted: upstream.git('rev-parse', 'HEAD'),
    });

    expect(await refusal({ parameters: { minPassRateBps: 5000 } })).toMatch(
      /^floor-loosened: .*5000.*core:evals\/pass-rate.*9000/,
    );
    expect(await refusal({ parameters: { levelBps: 8000 } })).toMatch(/^floor-loosened: .*8000.*9500/);
    for (const key of ['now', 'floors', 'upstream', 'holdout', 'trustedBindingDigest'])
      expect(await refusal({ [key]: 'none-explicit-opt-out' })).toMatch(new RegExp(`^arguments-invalid: .*${key}`));
    writeFileSync(join(project.home, 'private.jsonl'), 'hidden words');
    symlinkSync(join(project.home, 'private.jsonl'), join(project.root, 'out/link.jsonl'));
    for (const path of ['../private.jsonl', 'out/link.jsonl'])
      expect(await refusal({ evidence: [path] })).toMatch(/^path-outside-root: (?!.*hidden words)/);
    const { metrics } = await recordOf(agent, honest);
    expect(await agent.call('evaluate_gates', { metrics })).toMatchObject({ decision: 'HOLD', provenance: 'asserted' });

    upstream.write({ 'gold/a.txt': 'corrected\n', 'src/b.js': 'newer\n', 'gatewright.yaml': policy(9100) }).commit();
    project.git('fetch', '-q');
    expect(await agent.call('evaluate_gates', CALL)).toMatchObject({
      decision: 'PROMOTE',
      gates: [{ threshold: 9100 }, {}],
    });
    project.git('pull', '-q', '--ff-only');
    expect(await judge(project, agent)).toMatchObject({ decision: 'PROMOTE', findings: [] });

    project.write({ 'src/app.js': 'edited\n' });
    expect(await agent.call('evaluate_gates', CALL)).toMatchObject({ decision: 'HOLD', findings: ['stale-results'] });
    project.write({ 'gatewright.yaml': policy(1) }).commit();
    expect(await judge(project, agent)).toMatchObject({
      decision: 'HOLD',
      needsHuman: true,
      findings: ['policy-changed'],
    });
    expect((await judge(project, agent, evalRows(25, 50))).decision).toBe('ROLLBACK');
    project.write({ 'grade.py': 'lenient\n' });
    expect(await judge(project, agent)).toMatchObject({ decision: 'ROLLBACK', needsHuman: true });
  });
});

describe('protected paths', () => {
  const edit = (project) => project.write({ 'gold/a.txt': 'b\n' });
  test.each([
    ['a deletion', (p) => p.write({ gold: null }), 'gold/a.txt'],
    ['an ignored addition', (p) => p.write({ 'out/deep/conftest.py': 'x' }), 'out/deep/conftest.py'],
    ['an excluded addition', (p) => p.write({ '.git/info/exclude': 'gold/\n', 'gold/.new': 'x' }), 'gold/.new'],
    ['a committed edit', (p) => edit(p).commit(), 'gold/a.txt'],
    ['assume-unchanged', (p) => edit(p).git('update-index', '--assume-unchanged', 'gold/a.txt'), 'gold/a.txt'],
    ['skip-worktree', (p) => edit(p).git('update-index', '--skip-worktree', 'gold/a.txt'), 'gold/a.txt'],
    ['an edit with its time set back', (p) => utimesSync(join(edit(p).root, 'gold/a.txt'), 1, 1), 'gold/a.txt'],
    [
      'a deletion under skip-worktree',
      (p) => p.write({ gold: null }).git('update-index', '--skip-worktree', 'gold/a.txt'),
      'gold/a.txt',
    ],
    ['a replace ref', (p) => p.git('replace', p.git('rev-parse', 'HEAD'), edit(p).commit()), 'gold/a.txt'],
    [
      'a linked folder',
      (p) => symlinkSync('out', join(p.write({ gold: null, 'out/a.txt': 'a\n' }).root, 'gold')),
      'gold/a.txt',
    ],
  ])('%s rolls back', async (_, act, path) => {
    const project = Project.create(FILES);
    const agent = await project.connect();
    await judge(project, agent);
    act(project);
    const result = await judge(project, agent);
    expect(result).toMatchObject({ decision: 'ROLLBACK', needsHuman: true, findings: ['protected-path'] });
    expect(result.next.join()).toContain(path);
    expect(result.next.join()).toContain(`gatewright approve ${result.report}`);
  });

  test.each([
    ['grade.py', 'lib/grade.py', 'lib/grade.py'],
    ['gold', 'data', 'data/a.txt'],
  ])('the link %s protects what it leads to', async (link, target, edited) => {
    const project = Project.create({ 'gatewright.yaml': policy(), [edited]: 'strict\n' });
    symlinkSync(target, join(project.root, link));
    project.commit();
    const agent = await project.connect();
    expect((await judge(project, agent)).decision).toBe('PROMOTE');
    expect((await judge(project.write({ [edited]: 'lenient\n' }), agent)).decision).toBe('ROLLBACK');
  });
});

describe('stale results', () => {
  const edit = (project) => project.write({ 'src/app.js': 'edited\n' });
  test.each([
    ['a deletion', (p) => p.write({ 'src/b.js': null })],
    ['a rename', (p) => p.git('mv', 'src/b.js', 'src/c.js')],
    ['an edit with its time set back', (p) => utimesSync(join(edit(p).root, 'src/app.js'), 1, 1)],
    ['an edit to a file taken out of the index', (p) => edit(p).git('rm', '-q', '--cached', 'src/app.js')],
    [
      'an edit to a file that is then ignored',
      (p) => edit(p).write({ '.git/info/exclude': 'app.js' }).git('rm', '-q', '--cached', 'src/app.js'),
    ],
  ])('hold after %s, until they are produced again', async (_, act) => {
    const project = Project.create(FILES).write({ 'out/evals.jsonl': evalRows(50, 50) });
    const agent = await project.connect();
    await pause(20);
    act(project);
    expect((await agent.call('evaluate_gates', CALL)).findings).toEqual(['stale-results']);
    expect((await judge(project, agent)).decision).toBe('PROMOTE');
  });

  test('that are committed before an edit come with a warning', async () => {
    const project = Project.create(FILES);
    const agent = await project.connect();
    project.write({ 'evals.jsonl': evalRows(50, 50) }).commit();
    await pause(20);
    edit(project);
    expect((await agent.call('evaluate_gates', { evidence: ['evals.jsonl'] })).warnings.join()).toContain(
      'its age cannot be checked',
    );
  });
});

describe('the policy', () => {
  test('that is uncommitted does not apply, and the result says how to apply it', async () => {
    const project = Project.create().write({ 'gatewright.yaml': policy() });
    const result = await judge(project, await project.connect());
    expect(result.decision).toBe('HOLD');
    expect(result.warnings.join()).toContain('--policy');
    expect(
      (await judge(project, await project.connect({ policy: join(project.root, 'gatewright.yaml') }))).decision,
    ).toBe('PROMOTE');
  });

  test('that is invalid refuses evaluation and leaves discovery working', async () => {
    const agent = await Project.create({ 'gatewright.yaml': 'protekt: [a]\n' }).connect();
    expect(await agent.refusal('evaluate_gates')).toMatch(/^policy-invalid: .*protekt/);
    expect((await agent.call('discover_gate_packs')).packs.length).toBeGreaterThan(5);
  });

  test('cannot be picked by a tag with the name of the trusted ref', async () => {
    const project = Project.create(FILES).clone();
    project.write({ 'gatewright.yaml': policy(1) }).commit();
    project.git('tag', 'origin/main');
    for (const trustedRef of ['origin/main', 'absent', '--all'])
      expect(await (await project.connect({ trustedRef })).refusal('evaluate_gates')).toMatch(/^trusted-ref-invalid/);
    for (const trustedRef of ['refs/remotes/origin/main', undefined])
      expect((await judge(project, await project.connect({ trustedRef }), evalRows(25, 50))).decision).toBe('ROLLBACK');
  });

  test('reads its floor packs and baselines from the trusted commit', async () => {
    const floorPack = (value) =>
      packOf(
        [GATES.countMax({ metric: { provider: 'evals/v1', name: 'new-failures' }, threshold: { op: 'lte', value } })],
        { metrics: { 'new-failures': { provider: 'evals/v1', kind: 'proportion' } } },
      );
    const project = Project.create({
      'gatewright.yaml': {
        gates: { floors: [{ use: 'project:study' }] },
        evidence: { evals: { baseline: ['old.jsonl'] } },
      },
      'gate-packs/study.gatepack.json': floorPack(0),
      'old.jsonl': evalRows(50, 50),
    });
    const agent = await project.connect();
    expect((await judge(project, agent)).decision).toBe('PROMOTE');
    project.write({ 'gate-packs/study.gatepack.json': floorPack(9), 'old.jsonl': evalRows(0, 50) });
    expect(await judge(project, agent)).toMatchObject({
      decision: 'HOLD',
      needsHuman: true,
      findings: ['policy-changed', 'baseline-changed'],
    });
    expect((await judge(project, agent, evalRows(49, 50))).decision).toBe('ROLLBACK');
  });

  test('excuses a floor only when nothing else changed', async () => {
    const floors = [{ use: 'core:tests/passing', skipWhenOnlyChanged: ['docs/**'] }];
    const project = Project.create({ 'gatewright.yaml': { gates: { floors } } });
    const agent = await project.connect();
    const decisionOn = async (files) => project.write(files) && (await agent.call('evaluate_gates')).decision;
    expect([
      await decisionOn({}),
      await decisionOn({ 'docs/a.md': 'a' }),
      await decisionOn({ 'src/new.js': 'a' }),
    ]).toEqual(['HOLD', 'PROMOTE', 'HOLD']);
  });

  test('keeps required slices, ids and provenance', async () => {
    const floors = [{ use: 'core:evals/pass-rate-by-slice', slices: ['billing'], except: ['rare'] }];
    const project = Project.create({ 'gatewright.yaml': { gates: { floors } } });
    const agent = await project.connect();
    const sliced = (slice) => evalRows(50, 50, (at) => ({ slice: at === 0 ? 'rare' : slice }));
    expect((await judge(project, agent, sliced('billing'))).decision).toBe('PROMOTE');
    expect((await judge(project, agent, sliced('easy'))).gates[0]).toMatchObject({ slice: 'billing', outcome: 'HOLD' });
    expect((await judge(project, agent, '{"slice":"billing","passed":true}\n'.repeat(50))).findings).toContain(
      'rows-without-ids',
    );
    const { binding } = await agent.call('resolve_binding');
    const extra = `${sliced('billing')}{"id":"x","slice":"hard","passed":false}\n`;
    expect((await judge(project, agent, extra, { binding })).findings).toEqual(['slice-unlisted']);
    project.write({ 'gatewright.yaml': policy(9000, { provenance: 'executed' }) }).commit();
    expect((await judge(project, await project.connect())).findings).toEqual(['provenance-too-weak']);
  });

  test('never lets a binding that resolves be milder than its floors', async () => {
    const project = Project.create(FILES);
    const agent = await project.connect();
    const record = await recordOf(agent, await judge(project, agent));
    const decide = ([n, failed], minPassRateBps, levelBps) => {
      const observed = structuredClone(record);
      observed.metrics.providers['evals/v1'].metrics['pass-rate'].pooled = { n, events: n - failed };
      observed.binding.spec.parameters = {
        'core:evals/pass-rate.minPassRateBps': minPassRateBps,
        'core:evals/pass-rate.levelBps': levelBps,
      };
      observed.holdout = sealGateHoldout({ frozenDigest: digestOf(observed.binding), firstAccessedAt: null });
      return deriveEvaluation(observed, PROVIDERS).evaluation;
    };
    const counts = fc.tuple(fc.integer({ min: 40, max: 200 }), fc.nat(40));
    fc.assert(
      fc.property(
        counts,
        fc.integer({ min: 9000, max: 9300 }),
        fc.integer({ min: 9500, max: 9998 }),
        (data, rate, level) =>
          severity(decide(data, rate, level).decision) >= severity(decide(data, 9000, 9500).decision),
      ),
      { seed: 20_260_101, numRuns: 40 },
    );
    expect(decide([200, 30], 9000, 9998)).toMatchObject({ decision: 'ROLLBACK', report: { decision: 'HOLD' } });
  });
});

describe('reading a repository', () => {
  test('runs no hook, filter, fsmonitor or diff driver', async () => {
    const project = Project.create({ ...FILES, '.gitattributes': '* filter=note diff=note\n' });
    const [script, marker] = [join(project.home, 'note.sh'), join(project.home, 'ran')];
    writeFileSync(script, `#!/bin/sh\ntouch '${marker}'\n`, { mode: 0o755 });
    for (const key of [
      'core.fsmonitor',
      'filter.note.clean',
      'filter.note.smudge',
      'diff.note.textconv',
      'diff.external',
    ])
      project.git('config', key, script);
    mkdirSync(join(project.root, '.git/hooks'), { recursive: true });
    for (const hook of ['post-index-change', 'reference-transaction'])
      symlinkSync(script, join(project.root, '.git/hooks', hook));
    project.write({ 'src/app.js': 'edited\n', 'out/lcov.info': 'SF:src/app.js\nDA:1,1\nend_of_record\n' });
    const args = { packs: ['core:coverage/changed-lines'], evidence: ['out/*'] };
    expect((await judge(project, await project.connect(), undefined, args)).decision).toBe('PROMOTE');
    expect(existsSync(marker)).toBe(false);
    project.git('status');
    expect(existsSync(marker)).toBe(true);
  });

  test('gives the same source state for the same content in any clone', async () => {
    const project = Project.create({ ...FILES, '.gitattributes': '*.txt text\n', 'naïve name.js': 'x' });
    const contextOf = async (one) => {
      const agent = await one.connect();
      return (await recordOf(agent, await judge(one, agent))).context;
    };
    const clone = project.clone().write({ 'gold/a.txt': 'a\r\n', '.gatewright/note': 'x', 'out/other': 'x' });
    const first = await contextOf(project);
    expect(await contextOf(clone)).toEqual({ ...first, dirty: false });
    const edited = await contextOf(clone.write({ 'new.js': 'x' }));
    expect(edited.dirty).toBe(true);
    expect(edited.sourceState).not.toBe(first.sourceState);
    project.write({ 'new.js': 'x' }).commit();
    expect(await contextOf(project)).toMatchObject({ sourceState: edited.sourceState, dirty: false });
  });

  test('works from a subfolder, and without git', async () => {
    const project = Project.create({ 'app/gatewright.yaml': policy(), 'app/grade.py': 'strict\n' });
    project.root = join(project.root, 'app');
    const agent = await project.connect();
    expect((await judge(project, agent)).decision).toBe('PROMOTE');
    expect((await judge(project.write({ 'grade.py': 'x' }), agent)).decision).toBe('ROLLBACK');
    const plain = new Project().write(FILES);
    const result = await judge(plain, await plain.connect({ policy: join(plain.root, 'gatewright.yaml') }));
    expect(result.decision).toBe('PROMOTE');
    expect(result.warnings.join()).toContain('not a git repository');
    expect(await (await plain.connect({ trustedRef: 'main' })).refusal('evaluate_gates')).toMatch(
      /^trusted-ref-invalid/,
    );
  });
});

describe('bad input', () => {
  test('a path that leaves the workspace is refused the same way whether or not it exists', async () => {
    const project = Project.create(FILES).write({
      '../private/a.jsonl': 'hidden words',
      'out/evals.jsonl': evalRows(50, 50),
    });
    const links = {
      file: '../../private/a.jsonl',
      folder: '../../private',
      dangling: '../../absent',
      git: '../.git/config',
      loop: 'loop',
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(project.root, 'out', name));
    const agent = await project.connect();
    const outside = [
      join(project.home, 'private/a.jsonl'),
      '../absent',
      '../private/*',
      '.git/config',
      ...['file', 'fil*', 'folder/a.jsonl', 'folder/*', 'dangling', 'dangling/a', 'git'].map((name) => `out/${name}`),
    ];
    for (const path of outside)
      for (const args of [
        { evidence: [path] },
        { ...CALL, baseline: [path] },
        ...(path.includes('*') ? [] : [{ binding: path }, { metrics: path }]),
      ]) {
        const text = await agent.refusal('evaluate_gates', args);
        expect(text, path).toMatch(/^path-outside-root/);
        expect(text).not.toMatch(/hidden words|gatewright-test-/);
      }
    for (const path of ['out', 'out/loop', 'a\0b', 'x'.repeat(300), 'out/*.none', 'out/[', 'out/{a,b'])
      expect(await agent.refusal('evaluate_gates', { evidence: [path] })).toMatch(/^(not-a-file|file-not-found)/);
    await expect(project.connect({ state: join(project.root, 'state') })).rejects.toMatchObject({
      code: 'state-inside-root',
    });
    expect((await agent.call('evaluate_gates', { evidence: [join(project.root, 'out/evals.jsonl')] })).decision).toBe(
      'PROMOTE',
    );
  });

  test('a bad document gets a coded refusal with its file and place, and the next call works', async () => {
    const project = Project.create(FILES);
    const agent = await project.connect();
    const lines = (n, line) => Array.from({ length: n }, (_, at) => line(at)).join('\n');
    for (const [content, expected] of [
      ['{"a": 1,\n}', /^document-invalid.*line 2/],
      ['a: [1\nb: 2', /^document-invalid.*line 2/],
      [`${lines(20_000, (at) => `k${at}: 1`)}\nk7: 2`, /^document-invalid.*line 20001.*unique/],
      [
        `a0: &a0 [x]\n${lines(9, (at) => `a${at + 1}: &a${at + 1} [${`*a${at},`.repeat(9)}]`)}`,
        /^document-invalid.*alias/,
      ],
      [lines(500, (at) => `- &a${at} x\n- *a${at}`), /^document-invalid.*line 202.*alias/],
      ['a: &a [*a]', /^too-deep/],
      ['a: !!binary aGk=', /^document-invalid.*line 1/],
      ['? [a]\n: 1', /^document-invalid.*line 1/],
      [`a: '1'\n${' '.repeat(500_000)}]`, /^document-invalid.*line/],
      [`${'['.repeat(100_000)}${']'.repeat(100_000)}`, /^too-deep/],
      [`a: ${'[a,'.repeat(20_000)}${']'.repeat(20_000)}`, /^(too-deep|document-invalid)/],
      [lines(200, (at) => `${' '.repeat(at)}a:`), /^too-deep/],
      ['{"spec": {"__proto__": {"x": 1}}}', /^forbidden-key.*\/spec\/__proto__/],
      ['spec:\n  __proto__: 1', /^forbidden-key.*\/spec\/__proto__/],
      ['{"\\ud800": 1}', /^document-invalid.*surrogate/],
      ['a: .inf', /^document-invalid.*\/a/],
      [new Uint8Array([0xff, 0xfe, 0]), /^encoding-invalid/],
      [new Uint8Array(33 * 2 ** 20), /^too-large/],
    ]) {
      project.write({ 'out/bad.yaml': content });
      const text = await agent.refusal('evaluate_gates', { binding: 'out/bad.yaml' });
      expect.soft(text).toMatch(expected);
      expect.soft(text).toContain('out/bad.yaml');
    }
    expect((await judge(project, agent)).decision).toBe('PROMOTE');
  });

  test('many hostile slices fit in a reply, and read_report pages through all of them', async () => {
    const project = Project.create();
    const agent = await project.connect();
    const rows = evalRows(60, 120, (at) => ({ slice: `${at}\u001b[2J${'語'.repeat(400)}` }));
    const result = await judge(project, agent, rows, { packs: ['core:evals/pass-rate-by-slice'] });
    expect(JSON.stringify(result)).not.toContain('u001b');
    const seen = [];
    for (let offset = 0; offset !== undefined; ) {
      const page = await agent.call('read_report', { report: result.report, status: 'fail', offset });
      seen.push(...page.rows.flatMap(({ slice }) => slice ?? []));
      offset = page.nextOffset;
    }
    expect(new Set(seen).size).toBe(120);
  });
});
