import { refuse } from '../core/errors.js';
import type { Outcome } from '../core/outcome.js';
import { severity, worst } from '../core/outcome.js';
import { assembleReport, requirePinnedSections } from '../gates/evaluate.js';
import { requireFrozenFirst } from '../gates/holdout.js';
import type { Judged, Judging } from '../gates/judge.js';
import { judgeGate } from '../gates/judge.js';
import type { Estimates } from '../gates/statistic.js';
import { upgradedReport, upgradedRows } from '../gates/upgrade.js';
import { judgeIntegrity, sealUpstream, serverIntegrity } from '../gates/upstream.js';
import { digestOf, sameJson } from '../integrity/digest.js';
import type { Gate } from '../packs/pack.js';
import { isStatistical } from '../packs/pack.js';
import { comparisonsIn } from '../packs/predicate.js';
import type { BuiltIns } from '../packs/provider.js';
import { Registry } from '../packs/registry.js';
import type { ResolvedBinding } from '../packs/resolve.js';
import { resolveGateBinding, withPackId } from '../packs/resolve.js';
import type { Evaluation, RecordedInputs } from './evaluation.js';
import type { Finding } from './finding.js';
import { finding } from './finding.js';

export function resolveRecorded(
  { binding, packs, providers, floors }: RecordedInputs,
  builtIns: BuiltIns,
): ResolvedBinding {
  return resolveGateBinding({ binding, registry: new Registry(builtIns, packs, providers), floors });
}

export function judgingFor(
  inputs: RecordedInputs,
  resolved: ResolvedBinding,
  estimates: Estimates = new Map(),
): Judging {
  return {
    metrics: inputs.metrics,
    parameters: resolved.parameters,
    slices: resolved.binding.spec.slices,
    now: inputs.evaluatedAt,
    integrity: undefined,
    attempts: Object.fromEntries(
      inputs.attempts.flatMap(({ key, attempt, rerun }) =>
        inputs.spendAlpha || rerun ? [[key, rerun ?? attempt]] : [],
      ),
    ),
    sequential: inputs.attempts.filter(({ sequential }) => sequential).map(({ key }) => key),
    estimates,
  };
}

function readsEvidence(gate: Gate): boolean {
  if (gate.kind !== 'predicate') return gate.kind !== 'upstream-ceiling';
  return comparisonsIn(gate.predicate).some(
    ({ op, left }) => op !== 'exists' && /^\/metrics\/providers\/[^/]+\/metrics\//.test(left.pointer),
  );
}

/** Tightening can turn an inputs failure into "insufficient", so each floor is also judged as it was written. */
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
export function decide(inputs: RecordedInputs, resolved: ResolvedBinding, start: Judging): Derivation {
  const first = resolved.gates.map((bound) => ({ bound, judged: judgeGate(bound, start) }));
  const excused =
    inputs.notApplicable.length > 0 && resolved.gates.every(({ gate }) => gate.kind === 'upstream-ceiling');
  const supported =
    excused ||
    first.some(({ bound, judged }) => readsEvidence(bound.gate) && judged.some(({ row }) => row.status === 'pass'));
  const findings = supported ? inputs.findings : [...inputs.findings, finding('no-evidence-passed', undefined)];
  const integrity = serverIntegrity({
    // When the skip rules excuse every floor, the server's own diff is the one thing read.
    filesRead: Math.max(inputs.evidence.length, Number(excused)),
    interval: resolved.gates.some(({ gate }) => isStatistical(gate)),
    baseline: inputs.evidence.some(({ role }) => role === 'baseline'),
    decision: worst(findings.map(({ outcome }) => outcome)),
    findings,
    subject: {
      binding: inputs.holdout.frozenDigest,
      sourceState: inputs.context.sourceState,
      evidence: inputs.evidence.map(({ digest }) => digest),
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

/** The whole evaluation record from its recorded inputs. The same inputs give the same bytes. */
export function deriveEvaluation(
  inputs: RecordedInputs,
  builtIns: BuiltIns,
): { evaluation: Evaluation; judged: Judged[] } {
  const resolved = resolveRecorded(inputs, builtIns);
  const holdout = requireFrozenFirst(inputs.holdout, inputs.binding, digestOf(inputs.binding), inputs.evaluatedAt);
  requirePinnedSections(inputs.binding, inputs.metrics);
  const { decision, judging, rows, floorRows, integrity } = decide(inputs, resolved, judgingFor(inputs, resolved));
  const upstream = sealUpstream(integrity);
  const report = assembleReport(resolved, judging, { rows: rows.map(({ row }) => row), holdout, upstream });
  const needsHuman = inputs.findings.some((one) => one.needsHuman);
  const evaluation = {
    ...inputs,
    upstream,
    report,
    floorRows: floorRows.map(({ row }) => row),
    decision,
    needsHuman,
  };
  return { evaluation, judged: [...rows, ...floorRows] };
}

export function requireRederivable(evaluation: Evaluation, builtIns: BuiltIns): void {
  const derived = deriveEvaluation(evaluation, builtIns).evaluation;
  const report = upgradedReport(evaluation.report, derived.report);
  const floorRows = upgradedRows(evaluation.floorRows, derived.floorRows);
  if (!sameJson(derived, { ...evaluation, report, floorRows })) {
    refuse(
      'report-reevaluation-mismatch',
      'Evaluating the recorded inputs again gives another result, so the record is not genuine.',
    );
  }
}
