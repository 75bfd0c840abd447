import { createHash } from 'node:crypto';
import { parseClaim } from '../../change-audit/claim.js';
import { type AuditResult, GATE_EXITS, resultOf } from '../../change-audit/findings.js';
import { asRefusal, GatewrightError, refuse } from '../../core/errors.js';
import type { Matcher } from '../../core/globs.js';
import { matcher } from '../../core/globs.js';
import { label, quote } from '../../core/text.js';
import { describeEnding } from '../../host/processes/process.js';
import { hexOf } from '../../integrity/digest.js';
import { formatOf } from '../../integrity/signed-record.js';
import { refuseDamaged } from '../../store/backend.js';
import type { Call } from '../../workspace/call.js';
import { contextOf, describeSource } from '../../workspace/context.js';
import { logStoredAt } from '../../workspace/ledgers.js';
import { digestIn, exportRecord, readDocument, refuseUnknownDigest, storeRecord } from '../../workspace/records.js';
import { requireRunnable, runCommand } from '../../workspace/running/commands.js';
import { asJob, PENDING_ADVICE } from '../../workspace/running/jobs.js';
import { endOfOutput } from '../../workspace/running/output.js';
import { type FileEntry, type Repository, Scanner, type Snapshot } from '../../workspace/scan/snapshot.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import { baseTreeOf, sourceStateOf } from '../../workspace/scan/source-state.js';
import { perSession } from '../../workspace/session.js';
import { signerWarnings } from '../../workspace/signers.js';
import { openGoverned, type Workspace } from '../../workspace/workspace.js';
import { LEFT_BEHIND, requireCommitId, runAudit } from './run-audit.js';

interface StoredSnapshot {
  format: string;
  /** HEAD, if the source equalled it. */
  commit: string | null;
  repositories: Repository[];
  files: [string, FileEntry][];
}

interface AuditArguments {
  base: string;
  claim: unknown;
  only?: string[] | undefined;
  expectEdits?: boolean | undefined;
  run?: string[] | undefined;
  export?: boolean | undefined;
}

type Start = { snapshot: Snapshot; commit: string | null };

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
/** The latest snapshot, which the next one and the next audit usually want. */
const latest = perSession((): { key?: string; start?: Start } => ({}));

/** Both scans of one moment. git lists the source while the snapshot is taken. */
async function look(workspace: Workspace, scanner: Scanner, previous: Snapshot | undefined) {
  const glance = scanner.cache.glance();
  // The snapshot looks at every file anyway, so the saved ids are not loaded.
  const [listing, snapshot] = await Promise.all([workspace.session.git?.files(true), scanner.scan(previous, glance)]);
  const source = await sourceStateOf(workspace, { look: glance, listing: Promise.resolve(listing) });
  return { snapshot, source };
}

export async function beginChange({ session }: Call) {
  const workspace = await openGoverned(session);
  const {
    snapshot,
    source: { dirty },
  } = await look(
    workspace,
    new Scanner(workspace.root, session.git, session.statCache),
    latest(session).start?.snapshot,
  );
  const stored: StoredSnapshot = {
    format: formatOf('snapshot'),
    commit: dirty ? null : (workspace.head ?? null),
    repositories: snapshot.repositories,
    files: [...snapshot.files],
  };
  const text = JSON.stringify(stored);
  const key = sha256(text);
  await workspace.store.backend.put('snapshot', key, text);
  await logStoredAt(workspace, key);
  Object.assign(latest(session), { key, start: { snapshot, commit: stored.commit } });
  const warnings = dirty
    ? [
        'The tree already has uncommitted edits. An audit from here does not cover them, so it cannot count for a release.',
      ]
    : [];
  return { base: `sha256:${key}`, files: snapshot.files.size, head: workspace.head, dirty, warnings };
}

async function startOf({ store, session }: Workspace, scanner: Scanner, base: string): Promise<Start> {
  const digest = digestIn(base);
  if (!digest) {
    await requireCommitId(session.git, base);
    return { snapshot: await scanner.commitSnapshot(base), commit: base };
  }
  const { key, start } = latest(session);
  if (start && key === hexOf(digest)) return start;
  const text = (await store.backend.get('snapshot', hexOf(digest))) ?? refuseUnknownDigest(digest);
  if (sha256(text) !== hexOf(digest)) refuseDamaged(store.backend, 'snapshot', hexOf(digest));
  // The digest shows that these are bytes which beginChange wrote.
  const { format, commit, repositories, files }: StoredSnapshot = JSON.parse(text);
  if (format !== formatOf('snapshot')) refuse('format-unsupported', 'The snapshot comes from a newer release.');
  return { snapshot: { repositories, files: new Map(files) }, commit };
}

/** What may change undeclared: outputs, our own folder, and the part of `audit.allow` that git does not track. */
async function allowedIn(workspace: Workspace, { isGenerated, listing }: SourceState): Promise<Matcher> {
  const isCache = matcher(workspace.policy.audit?.allow ?? [], workspace);
  const base = await baseTreeOf(workspace);
  return (path) => isGenerated(path) || (isCache(path) && !listing.index.has(path) && !base?.has(path));
}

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
  const verifiers = run.map((name) => ({
    name: quote(name),
    async run() {
      const result = await runCommand(workspace, name, call, { findEscapees: true });
      if (!result.ok) return `${describeEnding(result)}. ${endOfOutput(result, root)}`;
      return result.leftBehind ? LEFT_BEHIND : undefined;
    },
  }));
  const { snapshot: before, source } = await look(workspace, scanner, start.snapshot);
  const rules = { allowed: await allowedIn(workspace, source), only, onlyCoversAllowed: false, expectEdits };
  const rejected = (error: GatewrightError): AuditResult & { changes: [] } => ({
    ...resultOf([{ code: 'claim-invalid', message: error.message }]),
    changes: [],
  });
  const { exitCode, findings, changes } =
    claim instanceof GatewrightError
      ? rejected(claim)
      : await runAudit(scanner, { base: start.snapshot, before }, claim, rules, verifiers);
  if (call.signal.aborted) refuse('cancelled', 'The call was cancelled.');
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
  });
  const crowded = start.snapshot.fromCommit && findings.length > 50;
  return {
    accepted,
    exitCode,
    audit: record.digest,
    uri: `gatewright://reports/${record.digest}`,
    path: args.export ? exportRecord(workspace, record) : undefined,
    ...(await describeSource(workspace, source)),
    changed: changes.length,
    findings: findings.map((finding) => ({
      ...finding,
      path: finding.path === undefined ? undefined : label(finding.path, 300),
    })),
    warnings: [
      ...(crowded
        ? [
            'Against a commit, every ignored file counts as created. Call begin_change before editing, and use its base.',
          ]
        : []),
      ...(args.export ? signerWarnings(workspace, 'audit') : []),
    ],
  };
}

/** An audit speaks of ignored files too. */
async function everyFile({ root, session }: Workspace): Promise<string> {
  const { files } = await new Scanner(root, session.git, session.statCache).scan();
  return sha256(JSON.stringify([...files].map(([path, [id, mode]]) => [path, id, mode])));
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
