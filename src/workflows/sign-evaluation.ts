import { refuse } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { Approvals } from '../host/approvals.js';
import { exportRecord, readDocument, storeRecord } from '../host/records.js';
import type { Call } from '../host/settings.js';
import { sourceChanges, sourceStateOf } from '../host/source-state.js';
import { openGoverned, signerWarnings } from '../host/workspace.js';
import { openEnvelope } from '../integrity/envelope.js';
import { recordIn } from '../integrity/signed-record.js';
import { rederivedEvaluation, shortfallOf } from './check-evaluation.js';
import { excusedFloors } from './evaluate-gates.js';
import { guardedPathFindings } from './workspace-findings.js';

/**
 * Signs an evaluation that another job exported, and runs nothing. That job ran workspace code, so its signature means
 * nothing; what can be worked out again from this checkout is.
 */
export async function signEvaluation(report: string, { session, signal }: Call) {
  const workspace = await openGoverned(session);
  const { value } = await readDocument(workspace, report, 'report', LIMITS.recordBytes);
  const evaluation = await rederivedEvaluation(workspace, recordIn(openEnvelope(value)), signal);
  const shortfall = await shortfallOf(workspace, evaluation);
  if (shortfall) throw shortfall;
  const source = await sourceStateOf(workspace);
  if (source.digest !== evaluation.context.sourceState)
    refuse(
      'source-differs',
      'The evaluation is for other source than this checkout has. Check out the same commit, and git-ignore result files.',
    );
  const excusable = excusedFloors(workspace, await sourceChanges(workspace, source)).map((floor) => floor.pack.pin.id);
  const omitted = (await guardedPathFindings(workspace, source, await Approvals.of(workspace))).find(
    ({ code }) => !evaluation.findings.some((finding) => finding.code === code),
  );
  if (omitted || evaluation.notApplicable.some(({ id }) => !excusable.includes(id))) {
    refuse(
      'report-reevaluation-mismatch',
      `The evaluation leaves out what this checkout shows. ${omitted?.message ?? 'A floor that it skipped applies.'}`,
    );
  }
  const record = await storeRecord(workspace, 'evaluation', evaluation);
  return {
    decision: evaluation.decision,
    report: record.digest,
    path: exportRecord(workspace, record),
    signer: session.key().keyId,
    warnings: signerWarnings(workspace, 'evaluation'),
  };
}
