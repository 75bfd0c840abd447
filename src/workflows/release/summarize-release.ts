import { worst } from '../../core/outcome.js';
import { formatOf } from '../../integrity/signed-record.js';
import { strongestOf } from '../../policy/intent.js';
import { reviewGrant } from '../../qualification/record.js';
import { type Release, releaseDecision } from '../../qualification/release.js';
import { finding } from '../../verdict/finding.js';
import { releaseBlockers } from '../../verdict/rules/release.js';
import { approvalsOf, askForApproval } from '../../workspace/approvals.js';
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
import { approvedIn, headingsOf } from './headings.js';
import type { PartArguments } from './parts.js';
import { readParts } from './parts.js';

interface ReleaseArguments extends PartArguments {
  title?: string | undefined;
  export?: boolean | undefined;
}

export async function summariseRelease(args: ReleaseArguments, call: Call) {
  const checkout = await openCheckout(call, openJudged);
  const { workspace, source } = checkout;
  const approvals = await approvalsOf(workspace);
  const { parts, records, qualification } = await readParts(checkout, args, approvals);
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
  // The qualification's review is an approval too.
  if (qualification?.facts.reviewer) approvals.cover(reviewGrant(qualification.manifest));
  const body: Release = {
    format: formatOf('release'),
    context: contextOf(workspace, source),
    createdAt: call.session.now().toISOString(),
    ...(await headingsOf(workspace, args.title, parts)),
    approved: approvedIn(approvals, evaluations),
    decision,
    blockers,
    components,
    envelopes: [...records.values()].map(({ envelope }) => envelope),
    approvals: approvals.used(),
    qualificationRelease,
  };
  const record = await storeRecord(workspace, 'release', body);
  const exported = args.export ? exportRecord(workspace, record) : undefined;
  const needsHuman = blockers.some((blocker) => blocker.needsHuman);
  const waived = qualification?.report.gates.filter(({ status }) => status === 'waived').map(({ id }) => id);
  const result = {
    decision,
    release: record.digest,
    uri: `gatewright://releases/${record.digest}`,
    ...exported,
    needsHuman,
    intent: strongestOf(evaluations.map(({ intent }) => intent)),
    ...describeChange(workspace, judgedChange(workspace, changes)),
    blockers: blockers.map(({ code, outcome, message, remedy }) => ({ code, outcome, message, remedy })),
    waived: waived?.length ? waived : undefined,
    next: needsHuman ? [askForApproval(workspace, record.digest)] : [],
    warnings: [...workspace.warnings, ...(args.export ? signerWarnings(workspace, 'release') : [])],
  };
  return { result, record };
}
