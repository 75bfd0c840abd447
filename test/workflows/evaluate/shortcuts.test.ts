import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { evalRows, junit, Project } from '../../support/project.js';

const EDIT = { 'src/app.js': 'export const answer = 43;\n' };
const PASSING = { 'out/junit.xml': junit({ one: 'passed' }) };
const floors = (...names) => ({ floors: names.map((name) => ({ use: `core:${name}` })) });
const node = (script, outputs) => ({ argv: [process.execPath, '-e', script], outputs });

async function bench(policy, files = {}, settings = {}) {
  const project = Project.create({ 'gatewright.yaml': policy, ...files });
  const agent = await project.connect({ trustedRef: 'main', ...settings });
  project.git('checkout', '-q', '-b', 'work');
  /** The decision, or the code of the refusal. */
  const verdict = async (args = {}) => {
    const { isError, content, structuredContent } = await agent.raw('evaluate_gates', args);
    return isError ? content[0].text.split(':')[0] : structuredContent.decision;
  };
  const advanceMain = (changed) => {
    project.git('checkout', '-q', 'main');
    project.write(changed).commit();
    project.git('checkout', '-q', 'work');
  };
  const release = async (report) => (await agent.call('summarize_release', { reports: [report] })).decision;
  return { project, agent, verdict, advanceMain, release };
}

describe('evidence that the policy fixes', () => {
  test('is not read through columns that the caller picks', async () => {
    const { project, verdict } = await bench({
      gates: floors('evals/pass-rate'),
      evidence: { evals: { files: ['out/evals.jsonl'] } },
    });
    project.write({ 'out/evals.jsonl': evalRows(0, 200, () => ({ answered: true })) });
    expect(await verdict({ columns: { passed: 'answered' } })).toBe('evidence-fixed');
  });

  test('is not padded through the files of another provider', async () => {
    const { project, verdict } = await bench({
      gates: floors('evals/pass-rate', 'tests/passing'),
      evidence: { evals: { files: ['out/evals.jsonl'] }, tests: { files: ['out/tests/*'] } },
    });
    project.write({
      'out/evals.jsonl': evalRows(0, 5),
      'out/tests/junit.xml': junit({ one: 'passed' }),
      'out/tests/more.jsonl': evalRows(900, 900, (at) => ({ id: `more-${at}` })),
    });
    expect(await verdict()).toBe('evidence-fixed');
  });

  test('a pinned baseline cannot stand in for the candidate', async () => {
    const { project, verdict } = await bench(
      { gates: floors('evals/no-new-failures'), evidence: { evals: { baseline: ['baseline.jsonl'] } } },
      { 'baseline.jsonl': evalRows(200, 200) },
    );
    project.write(EDIT);
    expect(await verdict({ evidence: ['baseline.jsonl'] })).toBe('HOLD');
  });
});

describe('a protected path', () => {
  test('is watched inside .gatewright too', async () => {
    const { project, verdict } = await bench(
      { gates: floors('tests/passing'), protect: ['.gatewright/gold/**'] },
      { '.gatewright/gold/labels.txt': 'a\n' },
    );
    project.write(PASSING);
    expect(await verdict({ evidence: ['out/junit.xml'] })).toBe('PROMOTE');
    project.write({ '.gatewright/gold/labels.txt': 'b\n' }).write(PASSING);
    expect(await verdict({ evidence: ['out/junit.xml'] })).toBe('ROLLBACK');
  });

  test('cannot be swapped while a command runs and then put back', async () => {
    const script = `fs.writeFileSync('out/started', '');
      setInterval(() => {
        if (!fs.existsSync('out/go')) return;
        fs.writeFileSync('out/junit.xml', '${junit({ one: 'passed' })}');
        process.exit();
      }, 20)`;
    const { project, verdict } = await bench(
      {
        gates: floors('tests/passing'),
        protect: ['gold.txt'],
        commands: { test: node(script, ['out/junit.xml']) },
        evidence: { tests: { run: ['test'] } },
      },
      { 'gold.txt': 'a\n', 'out/keep': '' },
    );
    const running = verdict();
    await vi.waitUntil(() => existsSync(join(project.root, 'out/started')), 30_000);
    project.write({ 'gold.txt': 'b\n' }).write({ 'gold.txt': 'a\n', 'out/go': '' });
    expect(await running).toBe('HOLD');
  });
});

describe('a release', () => {
  test('does not take a skipped floor from a report whose diff was smaller', async () => {
    const { project, agent, advanceMain, release } = await bench({
      gates: { floors: [{ use: 'core:tests/passing', skipWhenOnlyChanged: ['docs/**'] }] },
    });
    project.write({ 'docs/a.md': 'a\n' }).commit();
    const { report } = await agent.call('evaluate_gates');
    advanceMain(EDIT);
    expect(await release(report)).toBe('PROMOTE');
    expect((await agent.call('verify_report', { report })).policyCurrent).toBe(true);
    project.git('merge', '-q', '-s', 'ours', '-m', 'Merge', 'main');
    expect(await release(report)).toBe('HOLD');
    expect((await agent.call('verify_report', { report })).policyCurrent).toBe(false);
  });

  test('does not take a report made against another pinned baseline', async () => {
    const { project, agent, advanceMain, release } = await bench(
      { gates: floors('evals/no-new-failures'), evidence: { evals: { baseline: ['baseline.jsonl'] } } },
      { 'baseline.jsonl': evalRows(100, 200) },
    );
    project.write({ 'out/evals.jsonl': evalRows(100, 200) });
    const { report } = await agent.call('evaluate_gates', { evidence: ['out/evals.jsonl'] });
    advanceMain(EDIT);
    expect(await release(report)).toBe('PROMOTE');
    expect((await agent.call('verify_report', { report })).policyCurrent).toBe(true);
    advanceMain({ 'baseline.jsonl': evalRows(200, 200) });
    expect(await release(report)).toBe('HOLD');
    expect((await agent.call('verify_report', { report })).policyCurrent).toBe(false);
  });
});

describe('a whole binding', () => {
  const pack = (name, spec) => ({
    apiVersion: 'gates.aiwg.io/v1alpha1',
    kind: 'GatePack',
    metadata: { id: `project:${name}`, version: '1.0.0', description: 'A pack.' },
    spec,
  });
  const bindingOf = async (agent, packs) => {
    const { uri } = await agent.call('resolve_binding', packs.length > 0 ? { packs } : {});
    return JSON.parse((await agent.client.readResource({ uri })).contents[0].text);
  };
  const metrics = { 'pass-rate': { provider: 'evals/v1', kind: 'proportion' } };
  const gate = (scope) => ({
    id: 'rate',
    kind: 'interval-bound',
    metric: { provider: 'evals/v1', name: 'pass-rate' },
    statistic: { kind: 'interval-bound', method: 'wilson', bound: 'lower', levelBps: 9500 },
    threshold: { op: 'gte', value: 8000 },
    direction: 'higher-is-stricter',
    scope,
    onFail: 'HOLD',
  });

  test('starts no new count of attempts with a wider scope', async () => {
    const floor = pack('floor', { metrics, gates: [gate({ mode: 'listed', slices: ['default'] })] });
    const { project, agent, verdict } = await bench(
      { gates: { floors: [{ pack: floor }] }, retries: 'spend-alpha' },
      { 'gate-packs/wide.gatepack.json': pack('wide', { metrics, gates: [gate({ mode: 'each' })] }) },
    );
    const evidence = ['out/evals.jsonl'];
    const binding = await bindingOf(agent, ['project:wide']);
    binding.spec.packs = binding.spec.packs.filter(({ id }) => id !== 'project:floor');
    for (const passed of [80, 81, 82, 83, 90]) {
      project.write({ 'out/evals.jsonl': evalRows(passed, 100) });
      expect(await verdict({ evidence })).toBe('HOLD');
    }
    expect(await verdict({ evidence, binding })).toBe('HOLD');
  });

  test('cannot leave out the provider that a floor predicate reads', async () => {
    const left = { source: 'input', pointer: '/metrics/providers/evals~1v1/metrics/pass-rate/bySlice/unsafe' };
    const gates = [
      {
        id: 'none-unsafe',
        kind: 'predicate',
        predicate: { not: { op: 'exists', left } },
        direction: 'higher-is-stricter',
        scope: { mode: 'all' },
        onFail: 'HOLD',
      },
    ];
    const { project, agent, verdict } = await bench({
      gates: { floors: [{ use: 'core:tests/passing' }, { pack: pack('floor', { metrics, gates }) }] },
      evidence: { evals: { files: ['out/evals.jsonl'] }, tests: { files: ['out/junit.xml'] } },
    });
    const binding = await bindingOf(agent, []);
    binding.spec.metricProviders = binding.spec.metricProviders.filter(({ id }) => id !== 'evals/v1');
    project.write({ ...PASSING, 'out/evals.jsonl': evalRows(5, 5, () => ({ slice: 'unsafe' })) });
    expect(await verdict()).toBe('HOLD');
    expect(await verdict({ binding })).toBe('binding-invalid');
  });
});
