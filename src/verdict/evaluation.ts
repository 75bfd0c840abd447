import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { type Outcome, severity, worst } from '../core/outcome.js';
import { countSchema, digestSchema, instantSchema, outcomeSchema } from '../core/schema.js';
import { assembleReport, requirePinnedSections } from '../gates/evaluate.js';
import { holdoutSchema, requireFrozenFirst } from '../gates/holdout.js';
import { type Judged, type Judging, judgeGate } from '../gates/judge.js';
import { metricsSchema } from '../gates/metrics.js';
import { gateReportSchema, gateRowSchema } from '../gates/report.js';
import type { Estimates } from '../gates/statistic.js';
import { judgeIntegrity, sealUpstream, serverIntegrity, upstreamSchema } from '../gates/upstream.js';
import { digestOf, sameJson } from '../integrity/digest.js';
import { formatOf } from '../integrity/signed-record.js';
import { gateBindingSchema } from '../packs/binding.js';
import { projectFloorsSchema } from '../packs/floors.js';
import { type Gate, gatePackSchema, isStatistical } from '../packs/pack.js';
import { comparisonsIn } from '../packs/predicate.js';
import { providerSchema } from '../packs/provider.js';
import { GateRegistry } from '../packs/registry.js';
import { type ResolvedBinding, resolveGateBinding, withPackId } from '../packs/resolve.js';
import { type Finding, findingSchema, hold } from './finding.js';

/** From weakest to strongest. */
export const PROVENANCES = ['asserted', 'file', 'executed'] as const;
export type Provenance = (typeof PROVENANCES)[number];

/** The workspace, source and policy that a record speaks of. */
export const contextSchema = z.strictObject({
  workspaceId: z.string(),
  sourceState: digestSchema,
  dirty: z.boolean(),
  head: z.string().nullable(),
  trusted: z.string().nullable(),
  base: z.string().nullable(),
  policyDigest: digestSchema.nullable(),
  /** Covers the parts of the policy, other than floors, that decide a verdict. */
  rulesDigest: digestSchema,
});
export type RecordContext = z.infer<typeof contextSchema>;

const evidenceFileSchema = z.strictObject({
  path: z.string(),
  role: z.enum(['candidate', 'baseline']),
  format: z.string(),
  provider: z.string(),
  digest: digestSchema,
  counts: z.record(z.string(), z.number()),
  origin: z.enum(['workspace', 'command', 'trusted-commit']),
});

const observedSchema = z.strictObject({
  format: z.literal(formatOf('evaluation')),
  context: contextSchema,
  evaluatedAt: instantSchema,
  provenance: z.enum(PROVENANCES),
  preregistered: z.boolean(),
  binding: gateBindingSchema,
  /** Every authored pack, and every bundle provider, that the binding and the floors need. */
  packs: z.array(gatePackSchema),
  providers: z.array(providerSchema),
  floors: projectFloorsSchema,
  /** Floors that their own `skipWhenOnlyChanged` excused, each with the digest of its policy entry. */
  notApplicable: z.array(z.strictObject({ id: z.string(), digest: digestSchema })),
  evidence: z.array(evidenceFileSchema),
  runs: z.array(z.strictObject({ name: z.string(), ending: z.string(), ok: z.boolean() })),
  metrics: metricsSchema,
  holdout: holdoutSchema,
  spendAlpha: z.boolean(),
  attempts: z.array(
    z.strictObject({ gateId: z.string(), key: z.string(), attempt: countSchema, levelBps: z.number() }),
  ),
  approvals: z.array(z.strictObject({ digest: digestSchema, keyId: z.string() })),
  findings: z.array(findingSchema),
});

export const evaluationSchema = observedSchema.extend({
  upstream: upstreamSchema,
  report: gateReportSchema,
  /** Rows of floor gates, as the policy wrote them, that came out worse than the binding's own. */
  floorRows: z.array(gateRowSchema),
  decision: outcomeSchema,
  needsHuman: z.boolean(),
});

export type EvidenceFile = z.infer<typeof evidenceFileSchema>;
/** All that the server observed. The rest of an evaluation follows from it. */
export type Observed = z.infer<typeof observedSchema>;
export type Evaluation = z.infer<typeof evaluationSchema>;

export function resolveRecorded({ binding, packs, providers, floors }: Observed): ResolvedBinding {
  return resolveGateBinding({ binding, registry: new GateRegistry(packs, providers), floors });
}

export function judgingFor(observed: Observed, resolved: ResolvedBinding, estimates: Estimates = new Map()): Judging {
  return {
    metrics: observed.metrics,
    parameters: resolved.parameters,
    slices: resolved.binding.spec.slices,
    now: observed.evaluatedAt,
    integrity: undefined,
    attempts: Object.fromEntries(
      observed.spendAlpha ? observed.attempts.map(({ key, attempt }) => [key, attempt]) : [],
    ),
    estimates,
  };
}

function readsEvidence(gate: Gate): boolean {
  if (gate.kind !== 'predicate') return gate.kind !== 'upstream-ceiling';
  return comparisonsIn(gate.predicate).some(
    ({ op, left }) => op !== 'exists' && /^\/metrics\/providers\/[^/]+\/metrics\//.test(left.pointer),
  );
}

const NO_EVIDENCE = hold(
  'no-evidence-passed',
  'No gate over evidence passed.',
  'Name packs and the result files that they read; inspect_evidence says which packs fit a file.',
);

/** Tightening can turn an observed failure into "insufficient", so each floor is also judged as it was written. */
function judgeFloorsAsWritten({ floors }: ResolvedBinding, judging: Judging, own: readonly Judged[]): Judged[] {
  const key = ({ row }: Judged) => JSON.stringify([row.gateId, row.slice]);
  const outcomes = new Map<string, Outcome>();
  for (const judged of own)
    outcomes.set(key(judged), worst([judged.row.outcome, outcomes.get(key(judged)) ?? 'PROMOTE']));
  return (floors?.floors ?? [])
    .flatMap((floor) => {
      const parameters = { ...judging.parameters, ...withPackId(floor.pack.pin.id, floor.values) };
      return floor.gates.flatMap((gate) => judgeGate(gate, { ...judging, parameters }));
    })
    .filter((judged) => severity(judged.row.outcome) > severity(outcomes.get(key(judged)) ?? 'PROMOTE'));
}

export interface Derivation {
  decision: Outcome;
  judging: Judging;
  rows: Judged[];
  floorRows: Judged[];
  findings: Finding[];
  integrity: Evaluation['upstream']['metadata'];
}

/** Judges the gates, writes the upstream record from what was seen, and lets the ceiling gates mirror it. */
export function decide(observed: Observed, resolved: ResolvedBinding, start: Judging): Derivation {
  const first = resolved.gates.map((bound) => ({ bound, judged: judgeGate(bound, start) }));
  const excused =
    observed.notApplicable.length > 0 && resolved.gates.every(({ gate }) => gate.kind === 'upstream-ceiling');
  const supported =
    excused ||
    first.some(({ bound, judged }) => readsEvidence(bound.gate) && judged.some(({ row }) => row.status === 'pass'));
  const findings = supported ? observed.findings : [...observed.findings, NO_EVIDENCE];
  const integrity = serverIntegrity({
    // When the skip rules excuse every floor, the server's own diff is the one thing read.
    filesRead: Math.max(observed.evidence.length, Number(excused)),
    interval: resolved.gates.some(({ gate }) => isStatistical(gate)),
    baseline: observed.evidence.some(({ role }) => role === 'baseline'),
    decision: worst(findings.map(({ outcome }) => outcome)),
    findings,
    subject: {
      binding: observed.holdout.frozenDigest,
      sourceState: observed.context.sourceState,
      evidence: observed.evidence.map(({ digest }) => digest),
    },
  });
  const judging = { ...start, integrity: judgeIntegrity(integrity) };
  const rows = first.flatMap(({ bound, judged }) =>
    bound.gate.kind === 'upstream-ceiling' ? judgeGate(bound, judging) : judged,
  );
  const floorRows = judgeFloorsAsWritten(resolved, judging, rows);
  const outcomes = [...rows, ...floorRows].map(({ row }) => row.outcome);
  const decision = worst([...outcomes, judging.integrity.decision, resolved.binding.spec.ceiling ?? 'PROMOTE']);
  return { decision, judging, rows, floorRows, findings, integrity };
}

/** The whole evaluation record from what was observed. The same observations give the same bytes. */
export function deriveEvaluation(observed: Observed): { evaluation: Evaluation; judged: Judged[] } {
  const resolved = resolveRecorded(observed);
  const holdout = requireFrozenFirst(
    observed.holdout,
    observed.binding,
    digestOf(observed.binding),
    observed.evaluatedAt,
  );
  requirePinnedSections(observed.binding, observed.metrics);
  const { decision, judging, rows, floorRows, integrity } = decide(observed, resolved, judgingFor(observed, resolved));
  const upstream = sealUpstream(integrity);
  const report = assembleReport(resolved, judging, { rows: rows.map(({ row }) => row), holdout, upstream });
  const needsHuman = observed.findings.some((finding) => finding.needsHuman);
  const evaluation = {
    ...observed,
    upstream,
    report,
    floorRows: floorRows.map(({ row }) => row),
    decision,
    needsHuman,
  };
  return { evaluation, judged: [...rows, ...floorRows] };
}

export function requireRederivable(evaluation: Evaluation): void {
  if (!sameJson(deriveEvaluation(evaluation).evaluation, evaluation)) {
    refuse(
      'report-reevaluation-mismatch',
      'Evaluating the recorded inputs again gives another result, so the record is not genuine.',
    );
  }
}
