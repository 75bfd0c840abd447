import type { FileChange } from '../../change-audit/audit.js';
import { hasNotes, parseClaim } from '../../change-audit/claim.js';
import type { AuditFinding } from '../../change-audit/findings.js';
import { type AuditResult, GATE_EXITS, resultOf } from '../../change-audit/findings.js';
import { asRefusal, GatewrightError, refuse } from '../../core/errors.js';
import type { Change } from '../../core/files/change.js';
import type { Matcher } from '../../core/globs.js';
import { matcher } from '../../core/globs.js';
import { label, quote } from '../../core/text.js';
import { describeEnding } from '../../host/processes/process.js';
import { formatOf } from '../../integrity/signed-record.js';
import type { Finding } from '../../verdict/finding.js';
import { GUARDED_CODES, guardedFindings } from '../../verdict/rules/guarded-paths.js';
import { approvalsOf, askForApproval } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { contextOf, describeSource } from '../../workspace/context.js';
import { exportRecord, readDocument, storeRecord } from '../../workspace/records.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { requireRunnable, runCommand } from '../../workspace/running/commands.js';
import { asJob, PENDING_ADVICE } from '../../workspace/running/jobs.js';
import { endOfOutput } from '../../workspace/running/output.js';
import { guardedChanges } from '../../workspace/scan/guarded-changes.js';
import { Scanner } from '../../workspace/scan/snapshot.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import { baseTreeOf } from '../../workspace/scan/source-state.js';
import { signerWarnings } from '../../workspace/signers.js';
import { openGoverned, type Workspace } from '../../workspace/workspace.js';
import { failedTestsIn, remediesFor } from './remedies.js';
import { LEFT_BEHIND, runAudit } from './run-audit.js';
import { everyFile, look, startOf } from './snapshots.js';

interface AuditArguments {
  base: string;
  claim: unknown;
  only?: string[] | undefined;
  expectEdits?: boolean | undefined;
  run?: string[] | undefined;
  export?: boolean | undefined;
}

/** What may change undeclared: outputs, our own folder, and the part of `audit.allow` that git does not track. */
async function allowedIn(workspace: Workspace, { isGenerated, listing }: SourceState): Promise<Matcher> {
  const isCache = matcher(workspace.policy.audit?.allow ?? [], workspace);
  const base = await baseTreeOf(workspace);
  return (path) => isGenerated(path) || (isCache(path) && !listing.index.has(path) && !base?.has(path));
}

/** The audited changes that only a person can accept. The approval that clears an evaluation clears these too. */
async function unapprovedAmong(
  workspace: Workspace,
  source: SourceState,
  changes: readonly FileChange[],
): Promise<Finding[]> {
  const changed = changes.map(({ path }) => path);
  const isAudited = ({ path }: Change) => changed.some((one) => `${one}/`.startsWith(`${path}/`));
  const before = await guardedChanges(workspace, source);
  for (const code of GUARDED_CODES) before[code] = before[code].filter(isAudited);
  return guardedFindings({ before }, await approvalsOf(workspace));
}

const protectedChanges = ({ grants = [] }: Finding): AuditFinding[] =>
  grants.map(({ name }) => ({
    code: 'protected-change',
    path: name,
    message: 'It is declared, but only a person can accept a change to it.',
  }));

async function audit(args: AuditArguments, call: Call) {
  const workspace = await openGoverned(call.session);
  const { root } = workspace;
  const { run = [], only = [], expectEdits = false } = args;
  const scanner = new Scanner(root, call.session.git, call.session.statCache);
  const start = await startOf(workspace, scanner, args.base);
  const claim = await readDocument(workspace, args.claim, 'claim')
    .then(({ value }) => parseClaim(value))
    .catch(asRefusal);
  if (
    claim instanceof GatewrightError &&
    !['claim-invalid', 'document-invalid', 'encoding-invalid'].includes(claim.code)
  )
    throw claim;
  let failed: CommandRun | undefined;
  const verifiers = run.map((name) => ({
    name: quote(name),
    async run() {
      const result = await runCommand(workspace, name, call, { findEscapees: true });
      if (result.ok) return result.leftBehind ? LEFT_BEHIND : undefined;
      failed = result;
      return `${describeEnding(result)}. ${endOfOutput(result, root)}`;
    },
  }));
  const { snapshot: before, source } = await look(workspace, scanner, start.snapshot);
  const rules = {
    allowed: await allowedIn(workspace, source),
    only,
    onlyCoversAllowed: false,
    acceptsNotes: true,
    expectEdits,
  };
  const rejected = (error: GatewrightError): AuditResult & { changes: [] } => ({
    ...resultOf([{ code: 'claim-invalid', message: error.message }]),
    changes: [],
  });
  const { changes, ...checked } =
    claim instanceof GatewrightError
      ? rejected(claim)
      : await runAudit(scanner, { base: start.snapshot, before }, claim, rules, verifiers);
  if (call.signal.aborted) refuse('cancelled', 'The call was cancelled.');
  const guarded = checked.findings.length === 0 ? await unapprovedAmong(workspace, source, changes) : [];
  const { exitCode, findings } = resultOf([...checked.findings, ...guarded.flatMap(protectedChanges)]);
  const accepted = exitCode === GATE_EXITS.accepted;
  const record = await storeRecord(workspace, 'audit', {
    format: formatOf('audit'),
    context: contextOf(workspace, source),
    auditedAt: call.session.now().toISOString(),
    start: { base: args.base, commit: start.commit },
    decision: accepted ? 'PROMOTE' : 'HOLD',
    exitCode,
    findings,
    changes,
    verifiers: run,
    ...(guarded.length > 0 && { guarded }),
  });
  const crowded = start.snapshot.fromCommit && findings.length > 50;
  return {
    accepted,
    exitCode,
    needsHuman: guarded.length > 0,
    next: [
      ...(await remediesFor(workspace, findings)),
      ...(guarded.length > 0 ? [askForApproval(workspace, record.digest)] : []),
    ],
    failures: failed && (await failedTestsIn(root, failed)),
    audit: record.digest,
    uri: `gatewright://reports/${record.digest}`,
    ...(args.export && exportRecord(workspace, record)),
    ...(await describeSource(workspace, source)),
    changed: changes.length,
    findings: findings.map((finding) => ({
      ...finding,
      path: finding.path === undefined ? undefined : label(finding.path, 300),
    })),
    warnings: [
      ...(!(claim instanceof GatewrightError) && hasNotes(claim)
        ? ['The tests and commands that the claim lists are a note, and prove nothing. Only the verifiers count.']
        : []),
      ...(crowded
        ? [
            'Against a commit, every ignored file counts as created. Call begin_change before editing, and use its base.',
          ]
        : []),
      ...(args.export ? signerWarnings(workspace, 'audit') : []),
    ],
  };
}

export async function auditChange(args: AuditArguments, call: Call) {
  if (!args.run?.length) return audit(args, call);
  requireRunnable(await openGoverned(call.session), args.run);
  return (
    (await asJob(call, ['audit', args], (job) => audit(args, job), everyFile)) ?? {
      accepted: false,
      decision: 'HOLD',
      pending: true,
      findings: [],
      next: [PENDING_ADVICE],
    }
  );
}
