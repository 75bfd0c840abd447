import { refuse } from '../../core/errors.js';
import { watchCores } from '../../host/processes/cores.js';
import { attemptKeysOf } from '../../verdict/rules/attempts.js';
import type { Watched } from '../../verdict/rules/guarded-paths.js';
import type { Call } from '../../workspace/call.js';
import { Attempts } from '../../workspace/ledgers.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { guardedRun } from '../../workspace/running/guarded-run.js';
import type { CommandWork } from '../../workspace/running/installs.js';
import { guardedChanges } from '../../workspace/scan/guarded-changes.js';
import type { Experimented } from '../experiment/run-experiments.js';
import { runExperiments } from '../experiment/run-experiments.js';
import { EvidenceReader } from './evidence-reader.js';
import { runOwn } from './own-run.js';
import type { EvaluationPlan } from './plan.js';
import type { OwnRun } from './read-runs.js';
import { readOwnRun } from './read-runs.js';

export interface Execution {
  runs: CommandRun[];
  /** It has read what those runs wrote. */
  reader: EvidenceReader;
  own: OwnRun;
  experimented: Experimented;
  watched: Watched;
  installedElsewhere: string[];
  /** The ledger that this run is charged to. */
  attempts: Attempts;
}

/** Runs the policy's commands in the workspace, reads what they wrote, and then runs the trials that the gates need. */
export async function execute(plan: EvaluationPlan, call: Call): Promise<Execution> {
  const { workspace, source, provisional, evidence } = plan;
  const attempts = new Attempts(workspace);
  const reader = new EvidenceReader(plan, call);
  const work: CommandWork<Pick<Execution, 'runs' | 'own' | 'experimented'>> = async (options, site) => {
    const fitting = watchCores();
    const { runs, touched } = await runOwn(plan, call, options);
    const timesItFits = fitting();
    if (call.signal.aborted) refuse('cancelled', 'The call was cancelled.');
    const own = await readOwnRun(reader, runs);
    const ran = {
      startedAt: runs[0]?.startedAt,
      own: own.result,
      touched,
      timesItFits,
    };
    return { runs, own, experimented: await runExperiments(plan, ran, site, call) };
  };
  if (evidence.commands.length === 0) {
    const watched = { before: await guardedChanges(workspace, source) };
    return { ...(await work({}, undefined)), reader, watched, installedElsewhere: [], attempts };
  }
  await attempts.beginRun(attemptKeysOf(provisional, workspace.policy, evidence.commands));
  const { result, watched, installedElsewhere } = await guardedRun(workspace, source, call.signal, work);
  if (watched.after?.edited.length === 0) watched.after.edited = result.experimented.disturbed;
  return { ...result, reader, watched, installedElsewhere, attempts };
}
