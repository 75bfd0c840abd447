import { worst } from '../../core/outcome.js';
import { formatOf, type SignedRecord } from '../../integrity/signed-record.js';
import { strongestOf } from '../../policy/intent.js';
import type { QualificationReport } from '../../qualification/gates.js';
import { type Release, releaseDecision } from '../../qualification/release.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { finding } from '../../verdict/finding.js';
import { releaseBlockers } from '../../verdict/rules/release.js';
import { approvalAdvice, approvalsOf } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { contextOf, describeChange, judgedChange } from '../../workspace/context.js';
import { exportRecord, storeRecord } from '../../workspace/records.js';
import { guardedChanges } from '../../workspace/scan/guarded-changes.js';
import { protectedDrift } from '../../workspace/scan/protected-paths.js';
import { sourceChanges } from '../../workspace/scan/source-state.js';
import { signerWarnings } from '../../workspace/signers.js';
import { openJudged } from '../../workspace/workspace.js';
import { openCheckout } from '../verify/genuine.js';
import { failuresOf } from './failures.js';
import { fullRecordOf } from './full-record.js';
import type { PartArguments } from './parts.js';
import { readParts } from './parts.js';

interface ReleaseArguments extends PartArguments {
  export?: boolean | undefined;
}

export interface ReleaseView {
  record: SignedRecord<Release>;
  path: string | undefined;
  evaluations: Evaluation[];
  qualification: QualificationReport | undefined;
}

export async function summariseRelease(args: ReleaseArguments, call: Call) {
  const checkout = await openCheckout(call, openJudged);
  const { workspace, source } = checkout;
  const approvals = await approvalsOf(workspace);
  const { parts, records, qualification } = await readParts(checkout, args);
  const guarded = await guardedChanges(workspace, source, { wholeTree: true });
  const failures = await failuresOf(workspace, source.digest);
  const changes = await sourceChanges(workspace, source);
  const place = { toFetch: workspace.toFetch, changedElsewhere: [], installedElsewhere: [] };
  const blockers = releaseBlockers(
    { checkout: place, drift: await protectedDrift(workspace), parts, dirty: source.dirty, guarded, failures },
    approvals,
  );
  const { record: qualificationRelease, reasons } = fullRecordOf(qualification, source.digest, blockers);
  if (reasons.length > 0) blockers.push(finding('release-record-incomplete', reasons));

  const components = parts
    .filter((part) => part.kind !== 'unverified')
    .map(({ kind, digest, decision }) => ({ kind, digest, decision }));
  const evaluations = parts.filter((part) => part.kind === 'evaluation').map(({ evaluation }) => evaluation);
  const decision = worst([releaseDecision({ components, blockers }), qualificationRelease?.decision ?? 'PROMOTE']);
  const body: Release = {
    format: formatOf('release'),
    context: contextOf(workspace, source),
    createdAt: call.session.now().toISOString(),
    decision,
    blockers,
    components,
    envelopes: [...records.values()].map(({ envelope }) => envelope),
    approvals: approvals.used(),
    qualificationRelease,
  };
  const record = await storeRecord(workspace, 'release', body);
  const path = args.export ? exportRecord(workspace, record) : undefined;
  const needsHuman = blockers.some((blocker) => blocker.needsHuman);
  const result = {
    decision,
    release: record.digest,
    uri: `gatewright://releases/${record.digest}`,
    path,
    needsHuman,
    intent: strongestOf(evaluations.map(({ intent }) => intent)),
    ...describeChange(workspace, judgedChange(workspace, changes)),
    blockers: blockers.map(({ code, outcome, message, remedy }) => ({ code, outcome, message, remedy })),
    next: needsHuman ? [approvalAdvice(workspace, record.digest)] : [],
    warnings: [...workspace.warnings, ...(args.export ? signerWarnings(workspace, 'release') : [])],
  };
  return {
    result,
    view: { record, path, evaluations, qualification: qualification?.report } satisfies ReleaseView,
  };
}
