import { auditSchema } from '../../change-audit/audit.js';
import { attempt, GatewrightError, refuse } from '../../core/errors.js';
import { own } from '../../core/json.js';
import type { Outcome } from '../../core/outcome.js';
import { severity, worst } from '../../core/outcome.js';
import { outcomeSchema } from '../../core/schema.js';
import { statOf } from '../../host/files.js';
import { isHeavy } from '../../host/heavy-tasks.js';
import { compute } from '../../host/thread.js';
import { sameJson } from '../../integrity/digest.js';
import { openEnvelope } from '../../integrity/envelope.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { bodyOf, recordIn } from '../../integrity/signed-record.js';
import { planNamed } from '../../policy/policy.js';
import type { QualificationPlan } from '../../policy/qualification.js';
import { deriveGates } from '../../qualification/gates.js';
import type { Qualification } from '../../qualification/record.js';
import { qualificationSchema } from '../../qualification/record.js';
import { releaseDecision, releaseSchema } from '../../qualification/release.js';
import { checkQualificationRelease } from '../../qualification/release-record.js';
import { withWaivers } from '../../qualification/waivers.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import type { RecordContext } from '../../verdict/record-context.js';
import { partShortfalls } from '../../verdict/rules/release.js';
import type { PastRecord, Shortfall, Today } from '../../verdict/standing.js';
import { shortfallIn } from '../../verdict/standing.js';
import type { Call } from '../../workspace/call.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import { sourceStateOf } from '../../workspace/scan/source-state.js';
import { standingOf } from '../../workspace/today.js';
import type { Workspace } from '../../workspace/workspace.js';
import { nowIn, openGoverned } from '../../workspace/workspace.js';
import { evaluateExecutedQualification, verifyQualificationGateArtifacts } from '../qualify/artifacts.js';
import { artifactOptions } from '../qualify/run-qualification.js';

// Each kind of record is first shown to be genuine, and then asked for its standing today.

export interface Checked {
  context: RecordContext;
  decision: Outcome;
  shortfalls: Shortfall[];
}

/** The workspace that records are checked against. */
export interface Checkout {
  workspace: Workspace;
  source: SourceState;
  signal: AbortSignal;
}

export async function openCheckout({ session, signal }: Call, open = openGoverned): Promise<Checkout> {
  const workspace = await open(session);
  return { workspace, source: await sourceStateOf(workspace), signal };
}

const upgraded = () => refuse('report-upgrades-component', "The record's decision does not follow from its content.");

/** Nothing more is said of a record from another workspace. */
async function shortfallsOf(
  { workspace, source }: Checkout,
  record: PastRecord,
  artifacts?: Today['artifacts'],
): Promise<Shortfall[]> {
  const shortfalls = await standingOf(workspace, source, record, artifacts);
  const foreign = shortfallIn(shortfalls, 'workspace');
  return foreign ? refuse(foreign.code, foreign.message) : shortfalls;
}

/** An evaluation is genuine if its recorded inputs give it again, byte for byte. */
export async function checkedEvaluation(
  checkout: Checkout,
  record: SignedRecord<unknown>,
): Promise<Checked & { evaluation: Evaluation }> {
  const evaluation = bodyOf(record, 'evaluation', evaluationSchema);
  await compute('requireRederivable', evaluation, isHeavy(evaluation), checkout.signal);
  const { context, decision } = evaluation;
  return { evaluation, context, decision, shortfalls: await shortfallsOf(checkout, { context, evaluation }) };
}

export async function checkedAudit(checkout: Checkout, record: SignedRecord) {
  const audit = bodyOf(record, 'audit', auditSchema);
  const shortfalls = await shortfallsOf(checkout, { context: audit.context });
  if (
    audit.decision === 'PROMOTE' &&
    (audit.exitCode !== 0 || audit.findings.length > 0 || audit.verifiers.length === 0)
  )
    upgraded();
  return { ...audit, shortfalls, details: { accepted: audit.exitCode === 0, exitCode: audit.exitCode } };
}

/** On the machine that ran it, the artifacts are read again. Elsewhere the signature vouches for them. */
function rereadQualification(workspace: Workspace, stored: Qualification, plan: QualificationPlan) {
  const options = artifactOptions(workspace, plan, stored.artifacts);
  const artifactsRead = statOf(options.artifactRoot) !== undefined;
  const wasVerified = !stored.report.gates.some(({ missing }) => missing.includes('evidence:evidence-hashes-verified'));
  const derived = withWaivers(deriveGates(stored.manifest, options.profile, wasVerified), plan);
  const least = worst([derived.decision, ...stored.findings.map(({ outcome }) => outcome)]);
  if (!sameJson(derived, stored.report) || severity(stored.decision) < severity(least)) upgraded();
  if (!artifactsRead || !wasVerified) return { artifactsRead, report: derived, manifest: stored.manifest };

  const { manifest, ...reread } = evaluateExecutedQualification(stored.manifest, options);
  const report = withWaivers(reread.report, plan);
  if (!sameJson(report, derived)) return { artifactsRead, report, manifest, artifacts: 'altered' as const };
  const asOfToday = { ...manifest, generatedAt: nowIn(workspace).toISOString() };
  const expired = verifyQualificationGateArtifacts(asOfToday, options.artifactRoot, options.limits).some(
    ({ verified }) => !verified,
  );
  return { artifactsRead, report, manifest, artifacts: expired ? ('expired' as const) : undefined };
}

export async function checkedQualification(checkout: Checkout, record: SignedRecord) {
  const stored = bodyOf(record, 'qualification', qualificationSchema);
  const { context } = stored;
  const current = attempt(() => planNamed(checkout.workspace.policy, stored.plan.name));
  if (current instanceof GatewrightError || current.digest !== stored.plan.digest)
    return {
      ...stored,
      currentPlan: undefined,
      shortfalls: await shortfallsOf(checkout, { context, plan: stored.plan }),
    };
  const { artifactsRead, report, manifest, artifacts } = rereadQualification(checkout.workspace, stored, current.plan);
  return {
    ...stored,
    report,
    manifest,
    currentPlan: current.plan,
    decision: worst([stored.decision, report.decision]),
    shortfalls: await shortfallsOf(checkout, { context, plan: stored.plan }, artifacts),
    details: { artifactsRead, gates: report.gates },
  };
}

type Check = (checkout: Checkout, record: SignedRecord) => Promise<Checked>;
const PART_CHECKS: Record<string, Check> = {
  evaluation: checkedEvaluation,
  audit: checkedAudit,
  qualification: checkedQualification,
};

export async function checkedRelease(checkout: Checkout, record: SignedRecord) {
  const release = bodyOf(record, 'release', releaseSchema);
  const shortfalls = await shortfallsOf(checkout, { context: release.context });
  const parts: { kind: string; plan: string | undefined; shortfalls: Shortfall[] }[] = [];
  // The release's own signature covers the records inside it.
  for (const part of release.envelopes.map((envelope) => recordIn(openEnvelope(envelope)))) {
    const checked = await own(PART_CHECKS, part.kind)?.(checkout, part);
    const plan = qualificationSchema.shape.plan.safeParse(part.body.plan).data?.name;
    parts.push({ kind: part.kind, plan, shortfalls: checked?.shortfalls ?? [] });
    const listed = release.components.find(({ digest }) => digest === part.digest)?.decision;
    if (!listed || severity(listed) < severity(outcomeSchema.safeParse(part.body.decision).data ?? 'PROMOTE'))
      upgraded();
  }
  const full = release.qualificationRelease && checkQualificationRelease(release.qualificationRelease).decision;
  if (release.decision !== worst([releaseDecision(release), full ?? 'PROMOTE'])) upgraded();
  return {
    ...release,
    shortfalls: [...shortfalls, ...partShortfalls(release.decision, parts, checkout.workspace.policy.release)],
    details: { components: release.components },
  };
}
