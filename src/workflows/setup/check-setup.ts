import { quoteSome } from '../../core/text.js';
import { namesWhere, totalOf } from '../../evidence/test-run.js';
import { describeEnding } from '../../host/processes/process.js';
import { materialsOf } from '../../lab/materials.js';
import { readRuns } from '../../lab/read-run.js';
import { EXITS_PROVIDER, evidenceRules, TESTS_PROVIDER } from '../../policy/policy.js';
import { finding } from '../../verdict/finding.js';
import type { Call } from '../../workspace/call.js';
import { runCommand, runPrepared } from '../../workspace/running/commands.js';
import { guardedRun } from '../../workspace/running/guarded-run.js';
import { endOfOutput } from '../../workspace/running/output.js';
import { sourceChanges, sourceStateOf } from '../../workspace/scan/source-state.js';
import { openJudged } from '../../workspace/workspace.js';
import { checkTrial } from './check-trial.js';

/** Runs a policy's test commands in the workspace and in one trial, and says what they gave and what stands in the way of a first PROMOTE. */
export async function checkSetup(call: Call) {
  const workspace = await openJudged(call.session);
  const { policy, root } = workspace;
  const rules = evidenceRules(policy);
  const rule = rules.get(TESTS_PROVIDER) ?? {};
  const { run: tests = [], prepare = [] } = rule;
  const source = await sourceStateOf(workspace);
  const commands = [...tests, ...(rules.get(EXITS_PROVIDER)?.run ?? [])];
  if (commands.length === 0)
    return {
      ok: false,
      grants: undefined,
      exclude: undefined,
      problems: ['The policy names no test command to check.'],
    };
  const {
    result: runs,
    watched,
    installedElsewhere,
  } = await guardedRun(workspace, source, call.signal, (options) =>
    runPrepared({ prepare, commands }, (name) => runCommand(workspace, name, call, options)),
  );
  const { result: trial } = await readRuns(root, runs, { prepare, tests });
  const failing = namesWhere(trial, ({ failed }) => failed > 0);
  const written = watched.after?.edited ?? [];
  const canTry = rule.testFiles && trial.fault === undefined && written.length === 0;
  const materials = canTry && (await materialsOf(workspace, source, await sourceChanges(workspace, source), rule));
  const tried = materials ? await checkTrial(materials, trial, runs[0]?.startedAt, call) : undefined;
  const problems = [
    trial.fault,
    ...runs
      .filter(({ name, ok }) => !ok && !tests.includes(name) && !prepare.includes(name))
      .map((run) => `"${run.name}" ${describeEnding(run)}. ${endOfOutput(run, root)}`),
    failing.length > 0 &&
      `These tests fail already: ${quoteSome(failing)}. Fix them, or use core:tests/no-new-failures in place of core:tests/passing.`,
    written.length > 0 &&
      `The run wrote ${quoteSome(written)}, which would hold every evaluation. Add them to .gitignore.`,
    installedElsewhere.length > 0 && finding('install-elsewhere', installedElsewhere).message,
    ...(tried?.problems ?? []),
  ].filter((problem) => typeof problem === 'string');
  const counts = {
    passed: totalOf(trial, 'passed'),
    failed: totalOf(trial, 'failed'),
    skipped: totalOf(trial, 'skipped'),
  };
  return {
    ok: problems.length === 0,
    ran: runs.map((run) => `${run.name} ${describeEnding(run)}`),
    tests: tests.length > 0 ? counts : undefined,
    confinement: tried?.confinement,
    grants: tried?.grants,
    exclude: tried?.unloaded.length ? tried.unloaded.map((folder) => `${folder}/**`) : undefined,
    problems,
  };
}
