import type { ErrorCode } from '../../core/error-codes/index.js';
import { asRefusal, GatewrightError } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { commandFor, loosenedFindings, termsOf } from '../../execution-package/terms.js';
import type { OpenedPackage } from '../../execution-package/verify.js';
import { openOwnPackage } from '../../execution-package/verify.js';
import { sameJson } from '../../integrity/digest.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import type { Approvals } from '../../verdict/approvals.js';
import type { Part } from '../../verdict/rules/release.js';
import { verdictsOnSource } from '../../workspace/history.js';
import { readRecord, storedRecord } from '../../workspace/records.js';
import { latestPackages, readPackage } from '../hand-off/find-package.js';
import { checkPackage } from '../hand-off/verify-package.js';
import { asFailure } from '../verify/failure.js';
import type { Checkout } from '../verify/genuine.js';
import { checkedAudit, checkedEvaluation, checkedQualification } from '../verify/genuine.js';
import { gathered, isBesideThePoint, PART_NAMES, type PartName } from './gather.js';

export interface PartArguments {
  reports?: string[] | undefined;
  qualification?: unknown;
  audit?: unknown;
  package?: unknown;
}

export type CheckedQualification = Awaited<ReturnType<typeof checkedQualification>>;

export interface PartsRead {
  parts: Part[];
  /** The records of the parts that verified, by digest. */
  records: Map<string, SignedRecord>;
  /** One that `isAsked` for, by the caller or the policy, must also make a whole release record. */
  qualifications: (CheckedQualification & { isAsked: boolean })[];
}

/** A part of the wrong kind is the caller's mistake, and is refused. */
const MISTAKES: readonly ErrorCode[] = ['not-evidence', 'not-a-record', 'record-kind-mismatch'];

/** An audit from further back than the base, such as the last tag, covers the change and more. */
async function auditPart(checkout: Checkout, record: SignedRecord): Promise<Part> {
  const {
    context,
    start: { commit },
    decision,
    exitCode,
    verifiers,
    shortfalls,
  } = await checkedAudit(checkout, record);
  const {
    base,
    session: { git },
  } = checkout.workspace;
  const isBefore = commit && base && (await git?.commit(commit)) && (await git?.mergeBase(commit, base)) === commit;
  const fromBase = commit !== null && (commit === context.base || isBefore === true);
  return { kind: 'audit', digest: record.digest, decision, shortfalls, exitCode, fromBase, verifiers };
}

/** Naming an old package is no way around what a newer one asks of this same source. */
async function stricterSuccessor(
  checkout: Checkout,
  { content, packageId }: OpenedPackage,
): Promise<string | undefined> {
  const workspace = { ...checkout.workspace, warnings: [] };
  const [newest] = await latestPackages(workspace, content.featureId);
  if (!newest || newest.record.digest === packageId) return undefined;
  const opened = openOwnPackage(newest.record, undefined, workspace.session.now());
  const asksMore =
    opened.pendingTasks.length > 0 || !sameJson(termsOf(opened.content) ?? null, termsOf(content) ?? null);
  return asksMore && (await checkPackage({ ...checkout, workspace }, opened, undefined)).ok ? newest.name : undefined;
}

async function packagePart(checkout: Checkout, record: SignedRecord, approvals: Approvals): Promise<Part> {
  const { workspace, source } = checkout;
  const opened = openOwnPackage(record, undefined, workspace.session.now());
  const { ok } = await checkPackage(checkout, opened, undefined);
  const { content, reports, pendingTasks } = opened;
  const terms = {
    featureId: content.featureId,
    sourceState: source.digest,
    gates: (content.gates ?? [])
      .filter(({ evidenceRequired }) => evidenceRequired)
      .map((gate) => ({ ...gate, run: commandFor(workspace.policy, gate) })),
    approvals: content.approvalRequirements ?? [],
    reports: reports.map(({ body }) => body),
    loosened: loosenedFindings(content, approvals),
  };
  const pending = pendingTasks.map(({ taskId }) => taskId);
  const newer = await stricterSuccessor(checkout, opened);
  const decision = ok && pending.length === 0 ? 'PROMOTE' : 'HOLD';
  return { kind: 'execution-package', digest: record.digest, decision, stale: !ok, pending, newer, terms };
}

/** With no report named, the release takes the package's own reports, or else the latest of this source. */
async function reportsFor({ workspace, source }: Checkout, args: PartArguments): Promise<unknown[]> {
  if (args.reports?.length) return args.reports;
  if (args.package === undefined) {
    if (!args.reports) for await (const { report } of verdictsOnSource(workspace, source)) return [report];
    return [];
  }
  const opened = await readPackage(workspace, args.package).catch(asRefusal);
  const reports: unknown[] = [];
  for (const { digest, envelope } of opened instanceof GatewrightError ? [] : opened.reports)
    reports.push((await storedRecord(workspace, digest, ['evaluation'])) ? digest : envelope);
  return reports;
}

/** Reads and verifies each part. One that does not verify is a part too, which blocks the release. */
export async function readParts(checkout: Checkout, args: PartArguments, approvals: Approvals): Promise<PartsRead> {
  const read: PartsRead = { parts: [], records: new Map(), qualifications: [] };
  const { policy } = checkout.workspace;
  async function partOf(name: PartName, record: SignedRecord): Promise<[Part, CheckedQualification?]> {
    const { digest } = record;
    if (name === 'report') return [{ kind: 'evaluation', digest, ...(await checkedEvaluation(checkout, record)) }];
    if (name === 'audit') return [await auditPart(checkout, record)];
    if (name === 'package') return [await packagePart(checkout, record, approvals)];
    const run = await checkedQualification(checkout, record);
    const { decision, shortfalls, report, findings, plan } = run;
    const causes = [
      ...report.gates.filter(({ status }) => status === 'fail').map(({ id }) => id),
      ...findings.map(({ code }) => code),
    ];
    return [{ kind: 'qualification', digest, plan: plan.name, decision, shortfalls, causes }, run];
  }
  async function add(name: PartName, argument: unknown, isNamed: boolean) {
    try {
      const record = await readRecord(checkout.workspace, argument, name);
      const [part, run] = await partOf(name, record);
      if (read.records.has(record.digest) || (!isNamed && isBesideThePoint(part, read.parts, policy))) return;
      read.parts.push(part);
      read.records.set(record.digest, record);
      const isRequired = policy.release?.requires?.some((one) => dig(one, 'qualification') === run?.plan.name);
      if (run) read.qualifications.push({ ...run, isAsked: isNamed || isRequired === true });
    } catch (error) {
      if (MISTAKES.includes(asRefusal(error).code)) throw error;
      const { code, message } = asFailure(error);
      read.parts.push({ kind: 'unverified', name, code, reason: message });
    }
  }

  for (const report of await reportsFor(checkout, args)) await add('report', report, true);
  for (const name of PART_NAMES) if (args[name] !== undefined) await add(name, args[name], true);
  for (const [name, argument] of await gathered(checkout)) await add(name, argument, false);
  return read;
}
