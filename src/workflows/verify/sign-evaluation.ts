import { GatewrightError, refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { digestOf, sameJson } from '../../integrity/digest.js';
import { openEnvelope } from '../../integrity/envelope.js';
import { recordIn } from '../../integrity/signed-record.js';
import { namespaceOf } from '../../packs/compose.js';
import type { GatePack } from '../../packs/pack.js';
import { Approvals } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { exportRecord, readDocument, storeRecord } from '../../workspace/records.js';
import { sourceChanges, sourceStateOf } from '../../workspace/scan/source-state.js';
import { openGoverned, signerWarnings, type Workspace } from '../../workspace/workspace.js';
import { rederivedEvaluation, shortfallOf } from '../check-evaluation.js';
import { excusedFloors } from '../evaluate/evaluate-gates.js';
import { guardedPathFindings } from '../workspace-findings.js';

/** A recorded pack with the id of a shipped, bundled or floor pack must be that pack. */
function requireTrustedPacks({ fixedPacks }: Workspace, packs: readonly GatePack[]): void {
  const trusted = fixedPacks.flatMap(({ pack }) => (pack instanceof GatewrightError ? [] : [pack]));
  for (const pack of packs) {
    const { id } = pack.metadata;
    const fixed = trusted.find(({ metadata }) => metadata.id === id);
    if (fixed ? !sameJson(fixed, pack) : namespaceOf(id) !== 'project')
      refuse('pin-mismatch', `The evaluation's ${id} is not the one that this checkout trusts. Evaluate again.`);
  }
}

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
  requireTrustedPacks(workspace, evaluation.packs);
  const excusable = excusedFloors(workspace, await sourceChanges(workspace, source)).map(({ pack, entry }) => ({
    id: pack.pin.id,
    digest: digestOf(entry),
  }));
  const omitted = (await guardedPathFindings(workspace, source, await Approvals.of(workspace))).find(
    ({ code, outcome }) => !evaluation.findings.some((finding) => finding.code === code && finding.outcome === outcome),
  );
  if (omitted || evaluation.notApplicable.some((skipped) => !excusable.some((floor) => sameJson(floor, skipped)))) {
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
