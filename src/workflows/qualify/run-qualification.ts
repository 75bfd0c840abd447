import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { matcher, tidyPattern } from '../../core/globs.js';
import { LIMITS } from '../../core/limits.js';
import { worst } from '../../core/outcome.js';
import { label } from '../../core/text.js';
import { realPath } from '../../host/files.js';
import { within } from '../../host/paths.js';
import { digestOf, hexOf, sameJson } from '../../integrity/digest.js';
import { openEnvelope } from '../../integrity/envelope.js';
import { bodyOf, formatOf, recordIn } from '../../integrity/signed-record.js';
import { commandNamed, outputsOf, POLICY_FILE, planNamed } from '../../policy/policy.js';
import { commandsOfPlan, filesOfPlan, type QualificationPlan } from '../../policy/qualification.js';
import { DAY_MS, LOAD_MAX_AGE_DAYS } from '../../qualification/gate-artifacts.js';
import {
  HELDOUT_FINDING,
  HELDOUT_MISSING,
  qualificationOutcomesDigest,
  type RunManifest,
} from '../../qualification/gates.js';
import { canaryFinder } from '../../qualification/privacy.js';
import { profileOf } from '../../qualification/profile.js';
import { type Qualification, reviewGrant } from '../../qualification/record.js';
import { withWaivers } from '../../qualification/waivers.js';
import { type Approvals, approvalSchema } from '../../verdict/approvals.js';
import type { Finding } from '../../verdict/finding.js';
import { finding } from '../../verdict/finding.js';
import { checkoutFindings } from '../../verdict/rules/checkout.js';
import { guardedFindings } from '../../verdict/rules/guarded-paths.js';
import { approvalsOf, askForApproval } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { contextOf, describeSource } from '../../workspace/context.js';
import { artifactFolder } from '../../workspace/ledgers.js';
import { exportRecord, readDocument, storeRecord } from '../../workspace/records.js';
import type { RunOptions } from '../../workspace/running/commands.js';
import { requireRunnable } from '../../workspace/running/commands.js';
import { guardedRun } from '../../workspace/running/guarded-run.js';
import { asJob, PENDING_ADVICE, resultFiles } from '../../workspace/running/jobs.js';
import { checkoutWarnings } from '../../workspace/scan/protected-paths.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import { sourceChanges, sourceStateOf } from '../../workspace/scan/source-state.js';
import { signerWarnings } from '../../workspace/signers.js';
import { openGoverned, type Workspace } from '../../workspace/workspace.js';
import { changedElsewhere } from '../../workspace/worktrees.js';
import { PlanCommands } from './cases.js';
import { benchmarkOf, releaseFacts } from './release-facts.js';
import type { QualificationInput } from './runner.js';
import { executeAndEvaluateQualification } from './runner.js';

interface QualifyArguments {
  plan: string;
  review?: unknown;
  export?: boolean | undefined;
}

/** Where a run's artifacts lie, and what the policy requires of them. */
export function artifactOptions({ session }: Workspace, plan: QualificationPlan, artifacts: string) {
  const limits = {
    trustedPlanDigest: plan.splitPlan?.trustedDigest,
    calibration: plan.calibration,
    loadBounds: plan.load?.bounds,
    // The load result's age was judged once, when the run read it.
    loadMaxAgeMs: Infinity,
    elapsedMs: Infinity,
  };
  return {
    artifactRoot: artifactFolder(session, artifacts),
    profile: profileOf(plan),
    limits,
  };
}

/** The review that a trusted approval amounts to, if it is for exactly these outcomes. */
async function reviewSource(
  workspace: Workspace,
  argument: unknown,
  approvals: Approvals,
): Promise<(manifest: RunManifest) => unknown> {
  if (argument === undefined) return () => undefined;
  const record = recordIn(openEnvelope((await readDocument(workspace, argument, 'review', LIMITS.recordBytes)).value));
  const { approvedAt, grants } = bodyOf(record, 'approval', approvalSchema);
  return (manifest) => {
    const grant = reviewGrant(manifest);
    const reviewer = grants.some((one) => sameJson(one, grant)) ? approvals.approverOf(grant) : undefined;
    if (!reviewer)
      workspace.warnings.push('The review is not from a trusted reviewer, or is for another commit, plan or outcomes.');
    const { runId, sourceCommit } = manifest;
    return (
      reviewer && {
        schemaVersion: 'decision-qualification-review/v1',
        runId,
        sourceCommit,
        outcomesDigest: qualificationOutcomesDigest(manifest),
        reviewer,
        decision: 'approve',
        recordedAt: approvedAt,
      }
    );
  };
}

/** Times that are written to the second fall up to this far before the moment that they stand for. */
const ROUNDING_MS = 1_000;

/** A load result that a case writes must be from this run, and an uncommitted one from after the commit. */
async function loadMaxAgeMs(
  workspace: Workspace,
  plan: QualificationPlan,
  source: SourceState,
  began: Date,
): Promise<number> {
  const { policy, head, session } = workspace;
  const { file = '', maxAgeDays = LOAD_MAX_AGE_DAYS } = plan.load ?? {};
  const outputs = commandsOfPlan(plan).flatMap((name) => outputsOf(commandNamed(policy, name)));
  if (matcher(outputs, workspace)(tidyPattern(file))) return ROUNDING_MS;
  const committedAt =
    head && !source.listing.index.has(tidyPattern(file)) ? await session.git?.history.committedAt(head) : undefined;
  return Math.min(maxAgeDays * DAY_MS, began.getTime() - (committedAt?.getTime() ?? 0) + ROUNDING_MS);
}

const withoutDetail = ({ code, outcome, remedy }: Finding): Finding => ({
  code,
  outcome,
  remedy,
  message: 'The detail held a canary and was dropped.',
  needsHuman: false,
});

async function qualify(args: QualifyArguments, call: Call) {
  const workspace = await openGoverned(call.session);
  const { root, head } = workspace;
  const { plan, digest } = planNamed(workspace.policy, args.plan);
  const [source, approvals] = await Promise.all([sourceStateOf(workspace), approvalsOf(workspace)]);

  const artifacts = randomUUID();
  const commands = new PlanCommands(workspace, plan, call);
  const began = call.session.now();
  const sourceCommit = head ?? source.digest;
  const inside = (part?: { file: string }) =>
    part && within(root, realPath(join(root, part.file))) !== undefined ? join(root, part.file) : undefined;
  const options = artifactOptions(workspace, plan, artifacts);
  const benchmark = benchmarkOf(workspace, plan);
  const input: Omit<QualificationInput, 'executors'> = {
    manifest: {
      mode: plan.mode ?? 'offline',
      runId: `${args.plan}-${hexOf(digestOf([digest, sourceCommit])).slice(0, 24)}`,
      generatedAt: began.toISOString(),
      sourceCommit,
      dirty: source.dirty,
      cases: plan.cases.map(({ id, evidenceIds }) => ({ id, evidenceIds })),
    },
    ...options,
    limits: { ...options.limits, loadMaxAgeMs: await loadMaxAgeMs(workspace, plan, source, began) },
    gateArtifacts: {
      'immutable-splits': inside(plan.splitPlan),
      'calibration-qualified': inside(plan.calibration),
      'load-manifest-qualified': inside(plan.load),
    },
    reviewFor: await reviewSource(workspace, args.review, approvals),
    privacyCanaries: plan.canaries,
    sourceGoldens: [{ path: POLICY_FILE, digest: workspace.digest ?? digest }],
    concurrency: plan.concurrency,
    timeoutMs: plan.timeoutSeconds && Math.ceil(plan.timeoutSeconds * 1000),
  };
  const run = (runOptions: RunOptions) => {
    const callbacks = commands.callbacks(runOptions);
    const heldout = {
      ...(benchmark && { [HELDOUT_FINDING]: async () => (await benchmark()).decision !== 'pass' }),
      ...(plan.splitPlan && !benchmark && { [HELDOUT_MISSING]: async () => true }),
    };
    return executeAndEvaluateQualification({
      ...input,
      ...callbacks,
      evidenceChecks: { ...callbacks.evidenceChecks, ...heldout },
    });
  };
  const { result, watched, installedElsewhere } = await guardedRun(workspace, source, call.signal, run, {
    wholeTree: true,
  });
  const elsewhere = await changedElsewhere(workspace, await sourceChanges(workspace, source), call);
  const { manifest, problems } = result;
  const report = withWaivers(result.report, plan);

  const reviewer = manifest.gateArtifacts?.['review-decision-recorded']
    ? (approvals.approverOf(reviewGrant(manifest)) ?? null)
    : null;
  const measured = { durationMs: call.session.now().getTime() - began.getTime(), commands: commands.finished.length };
  const facts = await releaseFacts(workspace, args.plan, plan, { source, reviewer, measured, benchmark }, problems);
  const leaks = canaryFinder(plan.canaries ?? []);
  const unlessLeaking = <T>(fact: T) => (leaks(JSON.stringify(fact)) ? null : fact);
  const findings = [
    ...checkoutFindings({ toFetch: undefined, changedElsewhere: elsewhere, installedElsewhere }),
    ...guardedFindings(watched, approvals),
    ...(source.dirty ? [finding('dirty-tree', 'qualification')] : []),
  ].map((found) => (leaks(JSON.stringify(found)) ? withoutDetail(found) : found));
  const decision = worst([report.decision, ...findings.map(({ outcome }) => outcome)]);
  const body: Qualification = {
    format: formatOf('qualification'),
    context: contextOf(workspace, source),
    plan: { name: args.plan, digest },
    artifacts,
    manifest,
    report,
    findings,
    facts: { ...facts, metrics: unlessLeaking(facts.metrics), cacheLayers: unlessLeaking(facts.cacheLayers) },
    decision,
  };
  const record = await storeRecord(workspace, 'qualification', body);
  const failed = report.gates.filter(({ status }) => status === 'fail');
  const unreviewed = reviewer === null && failed.length === 1 && failed[0]?.id === 'G6';
  const waived = report.gates.filter(({ status }) => status === 'waived');
  const unscanned = waived.some(({ id }) => id === 'G2');
  return {
    decision,
    qualification: record.digest,
    uri: `gatewright://reports/${record.digest}`,
    runId: manifest.runId,
    ...(args.export && exportRecord(workspace, record)),
    needsHuman: unreviewed || findings.some(({ needsHuman }) => needsHuman),
    ...(await describeSource(workspace, source)),
    gates: report.gates,
    next: [
      ...findings.map(({ message, remedy }) => `${message} ${remedy}`),
      ...problems.filter((problem) => !leaks(problem) && !(unscanned && /privacy/i.test(problem))),
      ...(failed.some(({ missing }) => missing.includes('evidence:heldout-samples'))
        ? ['No held-out predictions were scored. A person names them under splitPlan.samples, or waives G3.']
        : []),
      ...(unreviewed ? [`${askForApproval(workspace, record.digest)} Pass the approval as "review".`] : []),
      ...(report.decision === 'HOLD' && !unreviewed
        ? [
            'Each failed gate lists what it lacks. A suite needs at least one case, and all its cases must pass. A person can waive a gate that the project has no evidence for, under "waive" in the plan; that does not excuse a file that the plan names.',
          ]
        : []),
    ],
    warnings: [
      ...waived.map(({ id, reason = '' }) => `${id} is waived by the policy, and was not shown: ${label(reason, 400)}`),
      ...(await checkoutWarnings(workspace, source)),
      ...workspace.warnings,
      ...(args.export ? signerWarnings(workspace, 'qualification') : []),
    ],
  };
}

export async function runQualification(args: QualifyArguments, call: Call) {
  const workspace = await openGoverned(call.session);
  const { plan } = planNamed(workspace.policy, args.plan);
  if (plan.mode !== 'live') requireRunnable(workspace, commandsOfPlan(plan));
  return (
    (await asJob(
      call,
      ['qualify', args],
      (job) => qualify(args, job),
      resultFiles([args.review, ...filesOfPlan(plan)]),
    )) ?? {
      decision: 'HOLD',
      pending: true,
      gates: [],
      next: [PENDING_ADVICE],
    }
  );
}
