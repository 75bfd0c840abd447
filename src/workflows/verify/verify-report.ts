import { asRefusal, GatewrightError, refuse } from '../../core/errors.js';
import { dig, type JsonObject } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import type { Outcome } from '../../core/outcome.js';
import { label } from '../../core/text.js';
import { currentDigest } from '../../host/git/content-id.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { checkQualificationRelease, isQualificationRelease } from '../../qualification/release-record.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { EXIT_FORMAT } from '../../verdict/evaluation.js';
import type { Shortfall } from '../../verdict/standing.js';
import { shortfallIn } from '../../verdict/standing.js';
import type { Call } from '../../workspace/call.js';
import { digestIn, readDocument, readRecord } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';
import { openJudged, requireTrustedBranch, workspaceThen } from '../../workspace/workspace.js';
import { asFailure } from './failure.js';
import type { Checked, Checkout } from './genuine.js';
import { checkedAudit, checkedEvaluation, checkedQualification, checkedRelease, openCheckout } from './genuine.js';

async function changedEvidence({ root }: Workspace, { evidence }: Evaluation): Promise<string[]> {
  const changed: string[] = [];
  for (const { path, digest, origin, format } of evidence) {
    const onDisk = (origin === 'workspace' || origin === 'command') && format !== EXIT_FORMAT;
    if (onDisk && (await currentDigest(root, path).catch(asRefusal)) !== digest) changed.push(label(path));
  }
  return changed;
}

async function check(checkout: Checkout, record: SignedRecord): Promise<Checked & { details?: JsonObject }> {
  switch (record.kind) {
    case 'evaluation': {
      const { evaluation, ...checked } = await checkedEvaluation(checkout, record);
      const changed = await changedEvidence(checkout.workspace, evaluation);
      const { provenance, preregistered, approvals, intent } = evaluation;
      return {
        ...checked,
        details: {
          intent,
          provenance,
          preregistered,
          approvals,
          evidenceCurrent: changed.length === 0,
          changedEvidence: changed,
        },
      };
    }
    case 'audit':
      return checkedAudit(checkout, record);
    case 'qualification':
      return checkedQualification(checkout, record);
    case 'release':
      return checkedRelease(checkout, record);
    case 'replay':
      return refuse('not-evidence', 'This is a sensitivity replay, which authorises nothing.');
    default:
      return refuse(
        'record-kind-mismatch',
        `This is a record of kind ${record.kind}, which has no decision. Packages go to verify_execution_package.`,
      );
  }
}

/** Anyone can compute a digest, so where the policy says whose records count, a matching one is not enough. */
function verifyUnsigned({ workspace, source }: Checkout, document: unknown, allowLegacyDigest: boolean | undefined) {
  const checked = checkQualificationRelease(document, {
    digestModes: allowLegacyDigest ? ['canonical', 'legacy'] : ['canonical'],
  });
  const needsSignature = workspace.policy.trustRoot !== undefined;
  return {
    ok: !needsSignature,
    code: 'digest-verified',
    message: needsSignature
      ? 'Only the digest matched. The policy has a trustRoot, and no key of it signed this record.'
      : undefined,
    kind: 'qualification-release',
    ...checked,
    signed: false,
    current: dig(document, 'sourceCommit') === workspace.head && !source.dirty,
    warnings: [
      'This record is not signed. Its digest shows that it is whole, not who made it, so it counts for no release.',
    ],
  };
}

const meetsPolicy = (shortfalls: readonly Shortfall[]) => !shortfallIn(shortfalls, 'floors', 'rules');

/** Checks a record again, under the policy of the trusted commit that it names and by the clock of its own day. */
async function metPolicyThen(
  checkout: Checkout,
  record: SignedRecord,
  { context, shortfalls }: Checked,
): Promise<boolean | undefined> {
  if (meetsPolicy(shortfalls) && context.policyDigest === checkout.workspace.digest) return true;
  const { evaluatedAt, createdAt, auditedAt, manifest } = record.body;
  const time = new Date(String(evaluatedAt ?? createdAt ?? auditedAt ?? dig(manifest, 'generatedAt')));
  const workspace = await workspaceThen(checkout.workspace, context, time);
  const then = workspace && (await check({ ...checkout, workspace }, record).catch(asRefusal));
  return !then || then instanceof GatewrightError ? undefined : meetsPolicy(then.shortfalls);
}

function summaryOf(decision: Outcome, then: boolean | undefined, today: boolean): string {
  const past =
    then === undefined
      ? 'The policy of its time is not at hand here.'
      : `It ${then ? 'met' : 'did not meet'} the policy of its time.`;
  return `The record is genuine, and its decision is ${decision}. ${past} It ${today ? 'meets' : 'does not meet'} today's policy.`;
}

/** Faults that say nothing of whether a record was altered. */
const UNDECIDED =
  /^(key-|workspace-mismatch|format-unsupported|trusted-branch-missing|not-|record-kind-mismatch|store-corrupt)/;

interface VerifyArguments {
  report: unknown;
  allowLegacyDigest?: boolean | undefined;
}

async function verify(checkout: Checkout, args: VerifyArguments) {
  const { workspace } = checkout;
  requireTrustedBranch(workspace);
  const document = (await digestIn(workspace, args.report))
    ? undefined
    : (await readDocument(workspace, args.report, 'report', LIMITS.recordBytes)).value;
  if (isQualificationRelease(document)) return verifyUnsigned(checkout, document, args.allowLegacyDigest);

  const record = await readRecord(workspace, document ?? args.report, 'report');
  const checked = await check(checkout, record);
  const { decision, shortfalls, details } = checked;
  const then = await metPolicyThen(checkout, record, checked);
  const current = !shortfallIn(shortfalls, 'source');
  const rules = shortfallIn(shortfalls, 'rules');
  const unmet = shortfallIn(shortfalls, 'floors');
  const found = {
    summary: summaryOf(decision, then, meetsPolicy(shortfalls)),
    genuine: true,
    metPolicyThen: then,
    meetsPolicyToday: meetsPolicy(shortfalls),
    kind: record.kind,
    report: record.digest,
    decision,
    current,
    policyCurrent: !rules,
    signer: record.envelope.signatures[0].keyid,
    ...details,
    warnings: [
      ...(current ? [] : ['The source has changed since, so the decision is not about the code that is here now.']),
      ...(rules ? [`${rules.message} It counts for no release or package.`] : []),
    ],
  };
  return unmet
    ? { ok: false, code: unmet.code, message: unmet.message, ...found }
    : { ok: true, code: 'verified', ...found };
}

export async function verifyReport(args: VerifyArguments, call: Call) {
  return verify(await openCheckout(call, openJudged), args).catch((error: unknown) => {
    const failure = asFailure(error);
    return { ...failure, genuine: UNDECIDED.test(failure.code) ? undefined : false, current: false };
  });
}
