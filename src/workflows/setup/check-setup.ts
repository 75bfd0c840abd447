import { label, quoteSome } from '../../core/text.js';
import type { TestRun } from '../../evidence/test-run.js';
import { loadFailureIn, namesWhere, tallyIn, totalOf } from '../../evidence/test-run.js';
import { CONTROL, runOne } from '../../experiments/trial.js';
import { describeEnding } from '../../host/processes/process.js';
import { materialsOf } from '../../lab/materials.js';
import { readRuns } from '../../lab/read-run.js';
import { ScratchLab } from '../../lab/scratch-lab.js';
import { metricsReadBy } from '../../packs/resolve.js';
import { EXITS_PROVIDER, evidenceRules, TESTS_PROVIDER } from '../../policy/policy.js';
import { finding } from '../../verdict/finding.js';
import type { Call } from '../../workspace/call.js';
import { runCommand, runPrepared } from '../../workspace/running/commands.js';
import { guardedRun } from '../../workspace/running/guarded-run.js';
import { endOfOutput } from '../../workspace/running/output.js';
import { sourceChanges, sourceStateOf } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import { openJudged } from '../../workspace/workspace.js';
import { checkTrial } from './check-trial.js';

export type Checked = Awaited<ReturnType<typeof checkSetup>>;

function whyNothingPasses(run: TestRun): string {
  const [first = ''] = namesWhere(run, ({ failed }) => failed > 0);
  return `No test passes. ${label((loadFailureIn(run) ?? tallyIn(run, first).failure)?.message ?? 'None was found.', 600)}`;
}

/** Runs a policy's commands in the workspace and in trials, and says what stands in the way of a first PROMOTE. */
export async function checkSetup(workspace: Workspace, call: Call, allowsOldFailures: boolean) {
  const { policy, root } = workspace;
  const rules = evidenceRules(policy);
  const rule = rules.get(TESTS_PROVIDER) ?? {};
  const { run: tests = [], prepare = [] } = rule;
  const source = await sourceStateOf(workspace);
  const checks = rules.get(EXITS_PROVIDER)?.run ?? [];
  const {
    result: runs,
    watched,
    installedElsewhere,
  } = await guardedRun(workspace, source, call.signal, (options) =>
    runPrepared({ prepare, commands: [...tests, ...checks] }, (name) => runCommand(workspace, name, call, options)),
  );
  const { result: own } = await readRuns(root, runs, { prepare, tests });
  const byCommand = new Map<string, TestRun>();
  for (const run of runs) byCommand.set(run.name, (await readRuns(root, [run], { prepare, tests })).result);
  const failing = namesWhere(own, ({ failed }) => failed > 0);
  const failedChecks = runs.filter(({ name, ok }) => !ok && checks.includes(name));
  const written = watched.after?.edited ?? [];
  const works = own.fault === undefined && totalOf(own, 'passed') > 0;
  const canTry = rule.testFiles && works && written.length + failedChecks.length === 0;
  const materials = canTry && (await materialsOf(workspace, source, await sourceChanges(workspace, source), rule));
  const tried = materials ? await checkTrial(materials, own, runs[0]?.startedAt, call) : undefined;
  const problems = [
    tests.length === 0 && 'The policy names no test command, so a bent test would not be caught.',
    tests.length > 0 && !works && (own.fault ?? whyNothingPasses(own)),
    tests.length > 0 &&
      !rule.testFiles &&
      'The policy has no evidence.tests.testFiles, so a bent test would not be caught.',
    canTry && !materials && 'There is no commit to compare with yet. Commit the project, and check again.',
    ...failedChecks.map((run) => `"${run.name}" ${describeEnding(run)}. ${endOfOutput(run, root)}`),
    works &&
      failing.length > 0 &&
      !allowsOldFailures &&
      `These tests fail already: ${quoteSome(failing)}. Fix them, or use core:tests/no-new-failures in place of core:tests/passing.`,
    written.length > 0 &&
      `The run wrote ${quoteSome(written)}, which would hold every evaluation. Add them to .gitignore.`,
    installedElsewhere.length > 0 && finding('install-elsewhere', installedElsewhere).message,
    ...(tried?.problems ?? []),
  ].filter((problem) => typeof problem === 'string');
  return {
    byCommand,
    tried,
    failedChecks: failedChecks.map(({ name }) => name),
    added: written.filter((path) => !source.listing.index.has(path)),
    reply: {
      ok: problems.length === 0,
      ran: runs.map((run) => `${run.name} ${describeEnding(run)}`),
      tests:
        tests.length > 0
          ? { passed: totalOf(own, 'passed'), failed: totalOf(own, 'failed'), skipped: totalOf(own, 'skipped') }
          : undefined,
      confinement: tried?.confinement,
      grants: tried?.grants,
      exclude: tried?.unloaded.length ? tried.unloaded.map((folder) => `${folder}/**`) : undefined,
      problems,
    },
  };
}

export async function checkPolicy(call: Call): Promise<Checked['reply']> {
  const workspace = await openJudged(call.session);
  const needsGreen = metricsReadBy(workspace.floors.floors.map(({ pack }) => pack))
    .get(TESTS_PROVIDER)
    ?.has('tests-failed');
  return (await checkSetup(workspace, call, !needsGreen)).reply;
}

/** How many tests pass in a trial under a policy. Nothing runs in the workspace. */
export async function passingInTrial(workspace: Workspace, call: Call): Promise<number> {
  const source = await sourceStateOf(workspace);
  const rule = evidenceRules(workspace.policy).get(TESTS_PROVIDER) ?? {};
  const materials = await materialsOf(workspace, source, await sourceChanges(workspace, source), rule);
  return materials ? totalOf(await runOne(await ScratchLab.open(materials, call), CONTROL), 'passed') : 0;
}
