import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { dataPath, noData, Project } from '../support/project.js';

const reference = () => JSON.parse(readFileSync(dataPath('results', 'expected.json'), 'utf8'));
const COUNTS = {
  junit: 'total passed failed errored skipped flaky',
  ctrf: 'total passed failed skipped pending other flaky',
  lcov: 'files linesFound linesHit branchesFound branchesHit',
  cobertura: 'files linesFound linesHit',
  sarif: 'total suppressed error warning note none runs',
  promptfoo: 'items passed failed errored withoutAssertions',
  inspect: 'items passed failed errored',
  'lm-eval': 'items passed',
  swebench: 'items passed failed errored',
};

function withResults() {
  const files = Object.keys(reference().files).map((path) => [`out/${path}`, readFileSync(dataPath('results', path))]);
  return Project.create().write(Object.fromEntries(files));
}

describe.skipIf(noData)('files that real tools wrote', () => {
  test('each gives its format, digest and counts', async () => {
    const agent = await withResults().connect();
    for (const [path, { format, sha256, expected }] of Object.entries(reference().files)) {
      const args = { evidence: [`out/${path}`] };
      if (expected.reject) {
        expect(await agent.refusal('inspect_evidence', args)).toMatch(
          /^evidence-invalid: .*not well-formed XML at line/,
        );
        continue;
      }
      const counts = Object.fromEntries(
        Object.entries(expected).filter(([key]) => COUNTS[format].split(' ').includes(key)),
      );
      const { files } = await agent.call('inspect_evidence', args);
      expect.soft(files, path).toMatchObject([{ format, digest: `sha256:${sha256}`, counts }]);
    }
    const { merged } = await agent.call('inspect_evidence', { evidence: ['out/lcov/shard-*.info'] });
    expect(merged.coverage).toEqual({ files: 2, linesFound: 18, linesHit: 18, branchesFound: 3, branchesHit: 2 });
  });

  test('SWE-bench shards pair with their baseline, and promote', async () => {
    const agent = await withResults().connect();
    const result = await agent.call('evaluate_gates', {
      packs: ['core:evals/no-regression'],
      evidence: ['out/swebench/candidate-*.json'],
      baseline: ['out/swebench/baseline-100.json'],
    });
    expect(result.decision).toBe('PROMOTE');
    const { text } = (await agent.client.readResource({ uri: result.uri })).contents[0];
    const tables = [];
    JSON.parse(text, (key, value) => (key === 'paired' && tables.push(value)) || value);
    expect(tables).toContainEqual({ both: 6, candidateOnly: 21, baselineOnly: 3, neither: 70 });
    expect(tables).toContainEqual({ both: 1, candidateOnly: 4, baselineOnly: 0, neither: 17 });
  });

  test.each([1, 2])('newly skipped tests hold by name, and so does an empty run, with SDK %i', async (sdk) => {
    const project = withResults();
    const agent = await project.serve({ sdk });
    const [gloo, mpi] = ['gloo', 'mpi'].map((name) => `out/junit/pytest-horovod-${name}.xml`);
    const skippedIn = (path) =>
      [...project.read(path).matchAll(/<testcase [^>]*\bname="(\w+)"[^>]*>\s*<skipped/g)].map(([, name]) => name);
    const names = skippedIn(gloo).filter((name) => !skippedIn(mpi).includes(name));
    const result = await agent.call('evaluate_gates', {
      packs: ['core:tests/no-regression'],
      evidence: [gloo],
      baseline: [mpi],
    });
    expect(result).toMatchObject({ decision: 'HOLD', needsHuman: true });
    expect(result.next[0]).toContain('skips 16 tests');
    expect(names).toHaveLength(16);
    for (const name of names) expect(result.next[0]).toContain(`${name}"`);
    const passing = (name) => ({ packs: ['core:tests/passing'], evidence: [`out/junit/${name}.xml`] });
    expect((await agent.call('evaluate_gates', passing('jest-empty'))).decision).toBe('HOLD');
    expect(await agent.refusal('evaluate_gates', passing('pytest-truncated'))).toContain('evidence-invalid');
  });

  test('cancelled, summary-only and unchecked evals hold, however low the bar', async () => {
    const agent = await withResults().connect();
    const args = (path, columns) => ({
      packs: ['core:evals/pass-rate'],
      parameters: { minPassRateBps: 101 },
      evidence: [`out/${path}`],
      columns,
    });
    for (const path of ['inspect/popularity-cancelled.json', 'inspect/header-only.json', 'lm-eval/results.json'])
      expect(await agent.call('evaluate_gates', args(path))).toMatchObject({
        decision: 'HOLD',
        findings: expect.arrayContaining(['partial-run']),
      });
    expect(await agent.refusal('evaluate_gates', args('promptfoo/v3-simple-cli.json'))).toContain('2 prompts');
    expect((await agent.call('evaluate_gates', args('promptfoo/v3-simple-cli.json', { prompt: '0' }))).decision).toBe(
      'HOLD',
    );
  });
});
