import { attemptKeysOf } from '../../verdict/rules/attempts.js';
import type { Watched } from '../../verdict/rules/guarded-paths.js';
import type { Call } from '../../workspace/call.js';
import { Attempts } from '../../workspace/ledgers.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { runCommand } from '../../workspace/running/commands.js';
import { guardedRun } from '../../workspace/running/guarded-run.js';
import { guardedChanges } from '../../workspace/scan/guarded-changes.js';
import type { EvaluationPlan } from './plan.js';

export interface Execution {
  runs: CommandRun[];
  watched: Watched;
  installedElsewhere: string[];
  /** The ledger that this run is charged to. */
  attempts: Attempts;
}

export async function execute(
  { workspace, source, provisional, evidence }: EvaluationPlan,
  call: Call,
): Promise<Execution> {
  const attempts = new Attempts(workspace);
  if (evidence.commands.length === 0)
    return { runs: [], watched: { before: await guardedChanges(workspace, source) }, installedElsewhere: [], attempts };
  await attempts.beginRun(attemptKeysOf(provisional, workspace.policy, evidence.commands));
  const { result: runs, ...seen } = await guardedRun(workspace, source, call.signal, async (options) => {
    const finished: CommandRun[] = [];
    for (const name of evidence.commands) finished.push(await runCommand(workspace, name, call, options));
    return finished;
  });
  return { runs, ...seen, attempts };
}
