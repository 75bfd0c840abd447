import { join } from 'node:path';
import { stampOf, statOf } from '../../host/files.js';
import { within } from '../../host/paths.js';
import { materialsOf } from '../../lab/materials.js';
import { runInCopy } from '../../lab/run-in-copy.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Call } from '../../workspace/call.js';
import type { CommandRun, RunOptions } from '../../workspace/running/commands.js';
import { runCommand, runPrepared } from '../../workspace/running/commands.js';
import { aloneInRepository } from '../../workspace/running/jobs.js';
import type { EvaluationPlan } from './plan.js';

// The change's own run: the policy's commands, with no confinement and with all that the workspace has.

/** Runners find the tests of a worktree that lies inside the workspace, so the commands then run in a copy without it. */
async function runWithoutNested(
  { workspace, source, changes, evidence }: EvaluationPlan,
  call: Call,
): Promise<CommandRun[] | undefined> {
  const without = ((await workspace.session.git?.worktrees()) ?? []).flatMap(
    (top) => within(workspace.root, top) || [],
  );
  const rule = evidence.rules.get(TESTS_PROVIDER) ?? {};
  const materials = without.length > 0 ? await materialsOf(workspace, source, changes, rule) : undefined;
  return materials && runInCopy(materials, { prepare: evidence.prepare, commands: evidence.commands, without }, call);
}

/** `touched` names the changed files that were written while a command other than a `prepare` step ran. */
export async function runOwn(
  plan: EvaluationPlan,
  call: Call,
  options: RunOptions,
): Promise<{ runs: CommandRun[]; touched: string[] }> {
  const { workspace, changes = [], evidence } = plan;
  const touched = new Set<string>();
  const stamps = () => changes.map(({ path }) => [statOf(join(workspace.root, path)) ?? []].flat().map(stampOf).join());
  async function watched(name: string): Promise<CommandRun> {
    const before = stamps();
    const run = await runCommand(workspace, name, call, options);
    const after = evidence.prepare.includes(name) ? before : stamps();
    for (const [at, { path }] of changes.entries()) if (after[at] !== before[at]) touched.add(path);
    return run;
  }
  const work = async () => (await runWithoutNested(plan, call)) ?? runPrepared(evidence, watched);
  const runs = evidence.commands.length > 0 ? await aloneInRepository(call, work) : [];
  return { runs, touched: [...touched] };
}
