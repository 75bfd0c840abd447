import { asRefusal, attempt, GatewrightError } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { type Outcome, worst } from '../../core/outcome.js';
import { plural, quoteSome } from '../../core/text.js';
import { openOwnPackage } from '../../execution-package/verify.js';
import { serverIntegrity } from '../../gates/upstream.js';
import { formatOf, type SignedRecord } from '../../integrity/signed-record.js';
import { profileOf } from '../../policy/qualification.js';
import type { QualificationReport } from '../../qualification/gates.js';
import { type Release, releaseDecision } from '../../qualification/release.js';
import { buildQualificationReleaseRecord, releaseShortfalls } from '../../qualification/release-record.js';
import type { Evaluation, RecordContext } from '../../verdict/evaluation.js';
import { type Finding, hold } from '../../verdict/finding.js';
import { Approvals } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { exportRecord, readRecord, storeRecord } from '../../workspace/records.js';
import { sourceStateOf } from '../../workspace/scan/source-state.js';
import { contextOf, openGoverned, signerWarnings, type Workspace } from '../../workspace/workspace.js';
import { rederivedEvaluation, rulesShortfall, shortfallOf } from '../check-evaluation.js';
import { approvalAdvice, failedGates } from '../evaluate/publish.js';
import { checkPackage } from '../hand-off/verify-package.js';
import { planNamed } from '../qualify/run-qualification.js';
import { checkedAudit, checkedQualification } from '../verify/genuine.js';
import { asFailure } from '../verify/verify-report.js';
import { guardedPathFindings } from '../workspace-findings.js';
import { leftOutFailures } from './left-out-failures.js';

interface ReleaseArguments {
  reports?: string[] | undefined;
  qualification?: unknown;
  audit?: unknown;
  package?: unknown;
  export?: boolean | undefined;
}

export interface ReleaseView {
  record: SignedRecord<Release>;
  path: string | undefined;
  evaluations: Evaluation[];
  qualification: QualificationReport | undefined;
}

const short = (digest: string) => digest.slice(0, 19);

/** The parts of one release, and what stands in its way. */
class Assembly {
  readonly blockers: Finding[] = [];
  readonly parts = new Map<string, { record: SignedRecord; decision: Outcome }>();
  readonly evaluations: Evaluation[] = [];
  readonly shortfalls: (GatewrightError | undefined)[] = [];
  qualification: ReturnType<typeof checkedQualification> | undefined;

  constructor(
    readonly workspace: Workspace,
    readonly sourceState: string,
    readonly signal: AbortSignal,
  ) {}

  /** A part that does not verify blocks the release. One of the wrong kind is the caller's mistake, and is refused. */
  async add(argument: unknown, name: string, check: (record: SignedRecord) => Promise<Outcome>): Promise<void> {
    try {
      const record = await readRecord(this.workspace, argument, name);
      const repeated = name === 'report' && this.parts.has(record.digest);
      if (!repeated) this.parts.set(record.digest, { record, decision: await check(record) });
    } catch (error) {
      if (['not-evidence', 'not-a-record', 'record-kind-mismatch'].includes(asRefusal(error).code)) throw error;
      const { code, message } = asFailure(error);
      this.blockers.push(
        hold(
          'not-verified',
          `The ${name} does not verify (${code}). ${message}`,
          'Make it again here, or have its key trusted.',
        ),
      );
    }
  }

  block(outcome: Outcome, code: string, message: string, remedy: string): Outcome {
    if (outcome !== 'PROMOTE') this.blockers.push({ ...hold(code, message, remedy), outcome });
    return outcome;
  }

  requireCurrent({ kind, digest }: SignedRecord, { sourceState }: RecordContext): boolean {
    if (sourceState !== this.sourceState)
      this.block(
        'HOLD',
        'other-source',
        `The ${kind} ${short(digest)} is for another source state.`,
        'Make it again on this commit.',
      );
    return sourceState === this.sourceState;
  }

  async requireRules({ kind }: SignedRecord, context: RecordContext): Promise<void> {
    const shortfall = await rulesShortfall(this.workspace, context);
    if (shortfall)
      this.block(
        'HOLD',
        shortfall.code,
        `The ${kind} does not count. ${shortfall.message}`,
        "Make it again under today's policy.",
      );
  }

  async evaluation(record: SignedRecord): Promise<Outcome> {
    const evaluation = await rederivedEvaluation(this.workspace, record, this.signal);
    this.evaluations.push(evaluation);
    if (this.requireCurrent(record, evaluation.context))
      this.shortfalls.push(await shortfallOf(this.workspace, evaluation));
    const causes = [...failedGates(evaluation), ...evaluation.findings.map(({ code }) => code)];
    const remedy =
      evaluation.findings[0]?.remedy ?? 'Fix what failed or supply the missing evidence, then evaluate again.';
    return this.block(
      evaluation.decision,
      'evaluation-not-promoted',
      `The evaluation ${short(record.digest)} is ${evaluation.decision}${causes.length > 0 ? ` on ${quoteSome(causes)}` : ''}.`,
      remedy,
    );
  }

  async audit(record: SignedRecord): Promise<Outcome> {
    const { context, start, decision, exitCode } = checkedAudit(this.workspace, record);
    this.requireCurrent(record, context);
    await this.requireRules(record, context);
    if (start.commit === null || ![this.workspace.base, context.base].includes(start.commit)) {
      this.block(
        'HOLD',
        'audit-not-from-base',
        'The audit does not start from the base, so it covers only part of the change.',
        'Audit from the base commit, or from a snapshot taken on it with a clean tree.',
      );
    }
    return this.block(
      decision,
      'audit-rejected',
      `The audit was rejected with exit code ${exitCode}.`,
      'Resolve its findings and audit again.',
    );
  }

  async package(record: SignedRecord): Promise<Outcome> {
    const opened = openOwnPackage(record, undefined, this.workspace.session.now());
    const { ok } = await checkPackage(this.workspace, opened, undefined, this.signal);
    const pending = opened.pendingTasks.map(({ taskId }) => taskId);
    if (!ok)
      return this.block(
        'HOLD',
        'other-source',
        'The package is for another state of the workspace.',
        'Build it again with "from".',
      );
    return this.block(
      pending.length > 0 ? 'HOLD' : 'PROMOTE',
      'tasks-pending',
      `The package has ${plural(pending.length, 'pending task')}: ${quoteSome(pending)}.`,
      'Finish them, and build it again.',
    );
  }

  async qualified(record: SignedRecord): Promise<Outcome> {
    this.qualification = checkedQualification(this.workspace, record);
    const { context, shortfall, report, decision, findings } = this.qualification;
    this.requireCurrent(record, context);
    await this.requireRules(record, context);
    if (shortfall) this.block('HOLD', shortfall.code, shortfall.message, 'Run the qualification again.');
    const causes = [
      ...report.gates.filter(({ status }) => status === 'fail').map(({ id }) => id),
      ...findings.map(({ code }) => code),
    ];
    return this.block(
      decision,
      'qualification-not-promoted',
      `The qualification is ${decision} on ${causes.join(', ')}.`,
      'Supply what those gates lack, and run it again.',
    );
  }

  /** The full release record of a qualification, under the same integrity allowlist as the gates. */
  fullRecord() {
    const { qualification: run, workspace, blockers } = this;
    if (!run || run.shortfall?.code === 'policy-differs') return undefined;
    const seen = {
      filesRead: run.manifest.evidence.length,
      interval: run.facts.metrics !== null,
      baseline: false,
      findings: blockers,
      decision: worst(blockers.map(({ outcome }) => outcome)),
    };
    const integrity = serverIntegrity({
      ...seen,
      subject: { runId: run.manifest.runId, sourceState: this.sourceState },
    });
    const { plan } = planNamed(workspace, run.plan.name);
    const unstable = (['stability', 'injectionSensitivity'] as const)
      .filter((name) => plan[name] && dig(run.facts.metrics, name, 'decision') !== 'stable')
      .map((name) => `${name} must be shown within its maximumChangedRate`);
    const record = attempt(() => buildQualificationReleaseRecord(run, { ...run.facts, integrity }, profileOf(plan)));
    const reasons =
      record instanceof GatewrightError
        ? [record.message]
        : run.decision === 'PROMOTE'
          ? [...releaseShortfalls(record), ...unstable]
          : [];
    if (reasons.length > 0)
      this.block(
        'HOLD',
        'release-record-incomplete',
        `The release record cannot promote: ${reasons.join('; ')}.`,
        'Complete the plan in the policy, and qualify again.',
      );
    return record instanceof GatewrightError ? undefined : record;
  }
}

export async function summariseRelease(args: ReleaseArguments, { session, signal }: Call) {
  const workspace = await openGoverned(session);
  const [source, approvals] = await Promise.all([sourceStateOf(workspace), Approvals.of(workspace)]);
  const assembly = new Assembly(workspace, source.digest, signal);
  const { blockers, shortfalls, evaluations } = assembly;
  for (const report of args.reports ?? [])
    await assembly.add(report, 'report', (record) => assembly.evaluation(record));
  if (args.audit !== undefined) await assembly.add(args.audit, 'audit', (record) => assembly.audit(record));
  if (args.package !== undefined) await assembly.add(args.package, 'package', (record) => assembly.package(record));
  if (args.qualification !== undefined)
    await assembly.add(args.qualification, 'qualification', (record) => assembly.qualified(record));
  if (!shortfalls.includes(undefined))
    assembly.block(
      'HOLD',
      'floors-not-covered',
      `No evaluation of this source covers every floor. ${shortfalls[0]?.message ?? ''}`.trim(),
      'Call evaluate_gates, and pass its report.',
    );
  if (source.dirty)
    assembly.block(
      'HOLD',
      'dirty-tree',
      'The tree has uncommitted changes.',
      'Commit them, and git-ignore result files.',
    );
  blockers.push(...(await guardedPathFindings(workspace, source, approvals)));
  blockers.push(
    ...(await leftOutFailures(
      workspace,
      source.digest,
      { evaluations, digests: [...assembly.parts.keys()] },
      approvals,
    )),
  );
  const qualificationRelease = assembly.fullRecord();
  const parts = [...assembly.parts.values()];
  const components = parts.map(({ record: { kind, digest }, decision }) => ({ kind, digest, decision }));
  const decision = worst([releaseDecision({ components, blockers }), qualificationRelease?.decision ?? 'PROMOTE']);
  const body: Release = {
    format: formatOf('release'),
    context: contextOf(workspace, source),
    createdAt: session.now().toISOString(),
    decision,
    blockers,
    components,
    envelopes: parts.map(({ record }) => record.envelope),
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
    blockers: blockers.map(({ code, outcome, message, remedy }) => ({ code, outcome, message, remedy })),
    next: needsHuman ? [approvalAdvice(workspace, record.digest)] : [],
    warnings: [...workspace.warnings, ...(args.export ? signerWarnings(workspace, 'release') : [])],
  };
  return {
    result,
    view: { record, path, evaluations, qualification: assembly.qualification?.report } satisfies ReleaseView,
  };
}
