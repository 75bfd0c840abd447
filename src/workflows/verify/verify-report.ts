import type { ErrorCode } from '../../core/error-codes/index.js';
import { asRefusal, type GatewrightError, refuse } from '../../core/errors.js';
import { dig, type JsonObject } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import type { Outcome } from '../../core/outcome.js';
import { label } from '../../core/text.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { checkQualificationRelease, isQualificationRelease } from '../../qualification/release-record.js';
import type { Evaluation, RecordContext } from '../../verdict/evaluation.js';
import type { Call } from '../../workspace/call.js';
import { digestIn, readDocument, readRecord } from '../../workspace/records.js';
import { sourceStateOf } from '../../workspace/scan/source-state.js';
import { openGoverned, type Workspace } from '../../workspace/workspace.js';
import { contextShortfall, floorShortfall, rederivedEvaluation, rulesShortfall } from '../check-evaluation.js';
import { currentDigest } from '../evaluate/resolve-binding.js';
import { checkedAudit, checkedQualification, checkedRelease } from './genuine.js';

/** Failing to name a record is a refusal. Anything wrong with the record itself is a result. */
const NAMING_FAULTS: readonly ErrorCode[] = [
  'record-not-found',
  'file-not-found',
  'not-a-file',
  'path-outside-root',
  'too-large',
  'store-unavailable',
  'git-failed',
  'cancelled',
];

export function asFailure(error: unknown): { ok: false; code: string; message: string } {
  const { code, message } = asRefusal(error);
  if (NAMING_FAULTS.includes(code)) throw error;
  return { ok: false, code, message };
}

async function changedEvidence({ root }: Workspace, { evidence }: Evaluation): Promise<string[]> {
  const changed: string[] = [];
  for (const { path, digest, origin } of evidence) {
    if (origin !== 'trusted-commit' && (await currentDigest(root, path).catch(asRefusal)) !== digest)
      changed.push(label(path));
  }
  return changed;
}

async function check(
  workspace: Workspace,
  record: SignedRecord,
  signal: AbortSignal,
): Promise<{
  decision: Outcome;
  context: RecordContext;
  shortfall?: GatewrightError | undefined;
  details?: JsonObject;
  evaluation?: Evaluation;
}> {
  switch (record.kind) {
    case 'evaluation': {
      const evaluation = await rederivedEvaluation(workspace, record, signal);
      const changed = await changedEvidence(workspace, evaluation);
      const { provenance, preregistered, approvals } = evaluation;
      const details = {
        provenance,
        preregistered,
        approvals,
        evidenceCurrent: changed.length === 0,
        changedEvidence: changed,
      };
      return { ...evaluation, shortfall: floorShortfall(workspace, evaluation), details, evaluation };
    }
    case 'audit':
      return checkedAudit(workspace, record);
    case 'qualification':
      return checkedQualification(workspace, record);
    case 'release':
      return checkedRelease(workspace, record, signal);
    case 'replay':
      return refuse('not-evidence', 'This is a sensitivity replay, which authorises nothing.');
    default:
      return refuse(
        'record-kind-mismatch',
        `This is a record of kind ${record.kind}, which has no decision. Packages go to verify_execution_package.`,
      );
  }
}

async function verify(
  workspace: Workspace,
  args: { report: unknown; allowLegacyDigest?: boolean | undefined },
  signal: AbortSignal,
) {
  const document = digestIn(args.report)
    ? undefined
    : (await readDocument(workspace, args.report, 'report', LIMITS.recordBytes)).value;
  if (isQualificationRelease(document)) {
    const checked = checkQualificationRelease(document, {
      digestModes: args.allowLegacyDigest ? ['canonical', 'legacy'] : ['canonical'],
    });
    const current = dig(document, 'sourceCommit') === workspace.head && !(await sourceStateOf(workspace)).dirty;
    return {
      ok: true,
      code: 'digest-verified',
      kind: 'qualification-release',
      ...checked,
      signed: false,
      current,
      warnings: [
        'This record is not signed. Its digest shows that it is whole, not who made it, so it counts for no release.',
      ],
    };
  }
  const record = await readRecord(workspace, document ?? args.report, 'report');
  const { decision, context, shortfall, details, evaluation } = await check(workspace, record, signal);
  const current = (await sourceStateOf(workspace)).digest === context.sourceState;
  const rules = await (evaluation ? contextShortfall(workspace, evaluation) : rulesShortfall(workspace, context));
  const warnings = [
    ...(current ? [] : ['The source has changed since, so the decision is not about the code that is here now.']),
    ...(rules ? [`${rules.message} It counts for no release or package.`] : []),
  ];
  const found = {
    kind: record.kind,
    report: record.digest,
    decision,
    current,
    policyCurrent: !rules,
    signer: record.envelope.signatures[0].keyid,
    ...details,
    warnings,
  };
  return shortfall
    ? { ok: false, code: shortfall.code, message: shortfall.message, ...found }
    : { ok: true, code: 'verified', ...found };
}

export async function verifyReport(
  args: { report: unknown; allowLegacyDigest?: boolean | undefined },
  { session, signal }: Call,
) {
  return verify(await openGoverned(session), args, signal).catch((error: unknown) => ({
    ...asFailure(error),
    current: false,
  }));
}
