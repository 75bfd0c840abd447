import { auditSchema } from '../../change-audit/audit.js';
import { attempt, GatewrightError, refuse } from '../../core/errors.js';
import { severity, worst } from '../../core/outcome.js';
import { outcomeSchema } from '../../core/schema.js';
import { statOf } from '../../host/paths.js';
import { sameJson } from '../../integrity/digest.js';
import { openEnvelope } from '../../integrity/envelope.js';
import { recordIn, type SignedRecord } from '../../integrity/signed-record.js';
import { evaluateQualification } from '../../qualification/gates.js';
import { qualificationSchema } from '../../qualification/record.js';
import { releaseDecision, releaseSchema } from '../../qualification/release.js';
import { checkQualificationRelease } from '../../qualification/release-record.js';
import { bodyOf } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';
import { floorShortfall, rederivedEvaluation, requireSameWorkspace } from '../check-evaluation.js';
import { evaluateExecutedQualification, verifyQualificationGateArtifacts } from '../qualify/artifacts.js';
import { artifactOptions, planNamed } from '../qualify/run-qualification.js';

const upgraded = () => refuse('report-upgrades-component', "The record's decision does not follow from its content.");

export function checkedAudit(workspace: Workspace, record: SignedRecord) {
  const audit = bodyOf(record, 'audit', auditSchema);
  requireSameWorkspace(workspace, audit.context);
  if (
    audit.decision === 'PROMOTE' &&
    (audit.exitCode !== 0 || audit.findings.length > 0 || audit.verifiers.length === 0)
  )
    upgraded();
  return { ...audit, details: { accepted: audit.exitCode === 0, exitCode: audit.exitCode } };
}

/** On the machine that ran it, the artifacts are read again. Elsewhere the signature vouches for them. */
export function checkedQualification(workspace: Workspace, record: SignedRecord) {
  const stored = bodyOf(record, 'qualification', qualificationSchema);
  requireSameWorkspace(workspace, stored.context);
  const today = attempt(() => planNamed(workspace, stored.plan.name));
  if (today instanceof GatewrightError || today.digest !== stored.plan.digest) {
    return {
      ...stored,
      shortfall: new GatewrightError('policy-differs', "Today's policy has another plan under that name, or none."),
    };
  }
  const settings = artifactOptions(workspace, today.plan, stored.artifacts);
  const artifactsRead = statOf(settings.artifactRoot) !== undefined;
  const wasVerified = !stored.report.gates.some(({ missing }) => missing.includes('evidence:evidence-hashes-verified'));
  const report = evaluateQualification(stored.manifest, settings.profile, wasVerified);
  if (
    !sameJson(report, stored.report) ||
    severity(stored.decision) < severity(worst([report.decision, ...stored.findings.map(({ outcome }) => outcome)]))
  )
    upgraded();
  const now =
    artifactsRead && wasVerified
      ? evaluateExecutedQualification(stored.manifest, settings)
      : { report, manifest: stored.manifest };
  const asOfToday = { ...now.manifest, generatedAt: workspace.session.now().toISOString() };
  const expired =
    artifactsRead &&
    wasVerified &&
    verifyQualificationGateArtifacts(asOfToday, settings.artifactRoot, settings.limits).some(
      ({ verified }) => !verified,
    );
  const shortfall = sameJson(now.report, report)
    ? expired
      ? new GatewrightError('evidence-expired', 'The calibration has expired since the run.')
      : undefined
    : new GatewrightError('artifact-altered', 'An artifact has changed since the run.');
  return {
    ...stored,
    report: now.report,
    manifest: now.manifest,
    decision: worst([stored.decision, now.report.decision]),
    shortfall,
    details: { artifactsRead, gates: now.report.gates },
  };
}

export async function checkedRelease(workspace: Workspace, record: SignedRecord, signal: AbortSignal) {
  const release = bodyOf(record, 'release', releaseSchema);
  requireSameWorkspace(workspace, release.context);
  const floorShortfalls: (GatewrightError | undefined)[] = [];
  let altered: GatewrightError | undefined;
  // The release's own signature covers the records inside it.
  for (const part of release.envelopes.map((envelope) => recordIn(openEnvelope(envelope)))) {
    if (part.kind === 'evaluation')
      floorShortfalls.push(floorShortfall(workspace, await rederivedEvaluation(workspace, part, signal)));
    if (part.kind === 'audit') checkedAudit(workspace, part);
    if (part.kind === 'qualification') altered = checkedQualification(workspace, part).shortfall;
    const listed = release.components.find(({ digest }) => digest === part.digest)?.decision;
    if (!listed || severity(listed) < severity(outcomeSchema.safeParse(part.body.decision).data ?? 'PROMOTE'))
      upgraded();
  }
  const full = release.qualificationRelease && checkQualificationRelease(release.qualificationRelease).decision;
  if (release.decision !== worst([releaseDecision(release), full ?? 'PROMOTE'])) upgraded();
  const uncovered = floorShortfalls.includes(undefined)
    ? undefined
    : (floorShortfalls[0] ?? new GatewrightError('floors-not-met', 'It holds no evaluation.'));
  return {
    ...release,
    shortfall: release.decision === 'PROMOTE' ? (altered ?? uncovered) : undefined,
    details: { components: release.components },
  };
}
