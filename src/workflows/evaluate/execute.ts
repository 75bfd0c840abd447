import { attemptKeysOf } from '../../verdict/rules/attempts.js';
import type { Watched } from '../../verdict/rules/guarded-paths.js';
import type { Call } from '../../workspace/call.js';
import { Attempts } from '../../workspace/ledgers.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { runCommand, runPrepared } from '../../workspace/running/commands.js';
import { guardedRun } from '../../workspace/running/guarded-run.js';
import { guardedChanges } from '../../workspace/scan/guarded-changes.js';
import { runExperiments } from '../experiment/run-experiments.js';
import type { Observed } from '../experiment/subject.js';
import type { EvaluationPlan } from './plan.js';

export interface Execution {
  runs: CommandRun[];
  observed: Observed;
  watched: Watched;
  installedElsewhere: string[];
  /** The ledger that this run is charged to. */
  attempts: Attempts;
}

/** Runs the policy's commands in the workspace, and then the trials that the gates need. */
export async function execute(plan: EvaluationPlan, call: Call): Promise<Execution> {
  const { workspace, source, provisional, evidence } = plan;
  const attempts = new Attempts(workspace);
  if (evidence.commands.length === 0) {
    const { observed } = await runExperiments(plan, [], undefined, call);
    return {
      runs: [],
      observed,
      watched: { before: await guardedChanges(workspace, source) },
      installedElsewhere: [],
      attempts,
    };
  }
  await attempts.beginRun(attemptKeysOf(provisional, workspace.policy, evidence.commands));
  const { result, watched, installedElsewhere } = await guardedRun(
    workspace,
    source,
    call.signal,
    async (options, site) => {
      const runs = await runPrepared(evidence, (name) => runCommand(workspace, name, call, options));
      return { runs, ...(await runExperiments(plan, runs, site, call)) };
    },
  );
  const { runs, observed, disturbed } = result;
  if (watched.after?.edited.length === 0) watched.after.edited = disturbed;
  return { runs, observed, watched, installedElsewhere, attempts };
}
