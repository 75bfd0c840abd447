import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn } from '../../support/golden.js';
import { evalRows, Project, scratch } from '../../support/project.js';

const POLICY = { workspaceId: 'shop', gates: { floors: [{ use: 'core:evals/pass-rate' }] }, protect: ['gold'] };

const isOfAttempts = (slots) => filesIn(slots)[1].includes('"counter":"attempts ');

async function bench(attempts) {
  const project = Project.create({ 'gatewright.yaml': POLICY });
  const agent = await project.connect();
  let rows = 40;
  const evaluate = () =>
    project.write({ 'out/evals.jsonl': evalRows(++rows, rows) }).cli(['evaluate', '--evidence', 'out/evals.jsonl']);
  const reports = [];
  while (reports.length < attempts) reports.push((await evaluate()).json.report);
  const folder = join(project.state, 'v1', readdirSync(join(project.state, 'v1'))[0]);
  const slots = join(
    folder,
    // Other counters have the reruns and the lists of items.
    readdirSync(folder).find((name) => name.startsWith('slots.') && isOfAttempts(join(folder, name))),
  );
  return { project, agent, evaluate, reports, folder, slots };
}

test.each([['1'], ['4'], ['5'], ['']])('deleting the entry "%s" of a counter lowers no count', async (name) => {
  const { project, evaluate, slots } = await bench(5);
  rmSync(join(slots, name), { recursive: true });
  expect((await evaluate()).json.attempt).toBe(6);
  expect(await project.cli(['store', 'check'])).toMatchObject({
    code: 3,
    json: { problems: expect.arrayContaining([expect.objectContaining({ problem: 'missing' })]) },
  });
});

test('damage is named with its remedy, is not copied, and is set aside by a repair that lowers no count', async () => {
  const { project, evaluate, folder, slots, reports } = await bench(3);
  expect((await project.cli(['store', 'check'])).json).toMatchObject({ ok: true, problems: [] });
  const spoiled = [
    join(slots, '3'),
    ...['holders', 'access', 'evaluation', 'binding', 'attempt'].map((space) =>
      join(folder, space, readdirSync(join(folder, space))[0]),
    ),
  ];
  for (const path of spoiled) writeFileSync(path, '{"cut');
  expect((await evaluate()).stderr).toMatch(/^store-corrupt: .*slots\.\w+\/3 .*gatewright store check --repair/);
  const copy = scratch();
  expect((await project.cli(['copy-store', '--to', copy])).stderr).toMatch(/^store-corrupt: Nothing was copied/);
  expect(readdirSync(copy)).toEqual([]);

  expect((await project.cli(['store', 'check', '--repair'])).json.repaired).toHaveLength(spoiled.length);
  expect(
    Object.entries(filesIn(folder)).filter(([path, text]) => path.startsWith('aside.') && text === '{"cut'),
  ).toHaveLength(spoiled.length);
  expect((await project.cli(['store', 'check'])).code).toBe(0);
  expect((await evaluate()).json.attempt).toBe(reports.length + 1);
  expect((await project.cli(['copy-store', '--to', copy])).code).toBe(0);
});

test('a repaired first access still counts as one, and a repaired failure still blocks a release', async () => {
  const { project, agent, evaluate, folder } = await bench(1);
  await project.write({ 'out/bad.jsonl': evalRows(1, 40) }).cli(['evaluate', '--evidence', 'out/bad.jsonl']);
  for (const path of Object.keys(filesIn(folder)).filter((one) => /^(access|failure)/.test(one)))
    writeFileSync(join(folder, path), '');
  await project.cli(['store', 'check', '--repair']);
  expect(await agent.refusal('resolve_binding', { holdout: ['out/bad.jsonl'] })).toMatch(/^frozen-after-access/);
  expect((await agent.call('summarize_release', { reports: [(await evaluate()).json.report] })).blockers).toMatchObject(
    [{ code: 'failure-left-out' }],
  );
});

test('pruning removes old records, and keeps what a release, a package, an approval or a count needs', async () => {
  const { project, agent, evaluate, reports } = await bench(3);
  const { release } = await agent.call('summarize_release', { reports: [reports[0]] });
  const plan = {
    featureId: 'f',
    requirements: [{ requirementId: 'R', acceptanceCriteria: 'It works.' }],
    tasks: [{ taskId: 'T', requirementIds: ['R'] }],
    completed: [{ taskId: 'T', report: reports[1] }],
  };
  await agent.call('build_execution_package', { plan });
  await agent.call('begin_change');
  project.write({ gold: 'new' });
  const held = (await evaluate()).json.report;
  await project.cli(['approve', held], { answer: 'y' });
  const cache = expect.any(Number);
  const prune = async (...flags) => (await project.cli(['store', 'prune', ...flags])).json;

  expect((await prune('--older-than', '1')).removed).toEqual({});
  expect((await prune('--older-than', '0', '--dry-run')).wouldRemove).toEqual({
    evaluation: 1,
    binding: 1,
    snapshot: 1,
    cache,
    'item-list': 4,
  });
  expect((await prune('--older-than', '0')).removed).toEqual({
    evaluation: 1,
    binding: 1,
    snapshot: 1,
    cache,
    'item-list': 4,
  });
  for (const report of [release, reports[0], reports[1], held])
    expect((await agent.call('verify_report', { report })).ok).toBe(true);
  expect(await agent.refusal('verify_report', { report: reports[2] })).toMatch(/^record-not-found/);
  expect((await evaluate()).json).toMatchObject({ decision: 'PROMOTE', attempt: 5 });
  expect((await project.cli(['store', 'prune', '--older-than', 'soon'])).code).toBe(2);
});
