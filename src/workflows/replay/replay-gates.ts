import type { JsonObject } from '../../core/json.js';
import type { Outcome } from '../../core/outcome.js';
import { worst } from '../../core/outcome.js';
import { pageOf } from '../../core/page.js';
import { outcomeSchema } from '../../core/schema.js';
import { PROVIDERS } from '../../evidence/providers/index.js';
import { isHeavy } from '../../host/heavy-tasks.js';
import { compute } from '../../host/thread.js';
import { openEnvelope } from '../../integrity/envelope.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { bodyOf, recordIn } from '../../integrity/signed-record.js';
import { releaseSchema } from '../../qualification/release.js';
import type { Variant } from '../../sensitivity/gate-replay.js';
import { variantsFor } from '../../sensitivity/gate-replay.js';
import { FIXED_WARNINGS, NO_AUTHORITY } from '../../sensitivity/report.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import type { Finding } from '../../verdict/finding.js';
import { readRecord } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';
import { storeReplay } from './store-replay.js';

/** What a replay starts from: an evaluation, or those of a release. `findings` are what no parameter can move. */
function sourceOf(record: SignedRecord): {
  decision: Outcome;
  evaluations: SignedRecord<Evaluation>[];
  findings: Finding[];
} {
  const parsed = (part: SignedRecord) => ({ ...part, body: bodyOf(part, 'evaluation', evaluationSchema) });
  if (record.kind !== 'release') {
    const evaluation = parsed(record);
    return { decision: evaluation.body.decision, evaluations: [evaluation], findings: evaluation.body.findings };
  }
  const { decision, envelopes, blockers } = bodyOf(record, 'release', releaseSchema);
  const evaluations = envelopes
    .map((envelope) => recordIn(openEnvelope(envelope)))
    .filter(({ kind }) => kind === 'evaluation')
    .map(parsed);
  const outside = blockers.filter(({ code }) => code !== 'evaluation-not-promoted');
  return { decision, evaluations, findings: [...outside, ...evaluations.flatMap(({ body }) => body.findings)] };
}

export async function replayGates(
  workspace: Workspace,
  { report, variants = [] }: { report?: unknown; variants?: Variant[] | undefined },
  signal: AbortSignal,
) {
  const record = await readRecord(workspace, report, 'report');
  const { decision, evaluations, findings } = sourceOf(record);
  const isRelease = record.kind === 'release';
  const shares = isRelease
    ? variantsFor(
        evaluations.map(({ body }) => body),
        variants,
        PROVIDERS,
      )
    : [variants];
  const rows: JsonObject[] = [];
  for (const [at, { digest, body: evaluation }] of evaluations.entries()) {
    const replayed = await compute(
      'replayEvaluation',
      { evaluation, variants: shares[at] ?? [] },
      isHeavy(evaluation),
      signal,
    );
    rows.push(...replayed.map((row) => ({ ...row, ...(isRelease && evaluations.length > 1 && { report: digest }) })));
  }
  const releaseUnder = ({ id }: Variant) => {
    const decisions = rows
      .filter(({ variantId }) => variantId === id)
      .map((row) => outcomeSchema.safeParse(row.decision).data ?? 'HOLD');
    return { variantId: id, decision: worst([...decisions, ...findings.map(({ outcome }) => outcome)]) };
  };
  const head = {
    status: 'completed',
    analysisKind: variants.length > 0 ? 'gate-variants' : 'gate-margins',
    source: record.digest,
    sourceDecision: decision,
    ...(isRelease && variants.length > 0 && { releaseDecisions: variants.map(releaseUnder) }),
  };
  const held =
    findings.length > 0
      ? [`Findings outside the gates still apply: ${findings.map(({ code }) => code).join(', ')}.`]
      : [];
  return {
    ...head,
    ...(await storeReplay(workspace, { ...head, ...NO_AUTHORITY, variants, rows })),
    ...pageOf(rows),
    warnings: [...FIXED_WARNINGS, ...held],
  };
}
