import { dig, own } from '../core/json.js';
import { type Outcome, severity } from '../core/outcome.js';
import { label } from '../core/text.js';
import { mergeObservations, seriesOf } from '../gates/metrics.js';
import { type GateRow, reasonsOf } from '../gates/report.js';
import { metricOf } from '../packs/pack.js';
import { type BuiltIns, traitsOf } from '../packs/provider.js';
import { worstFirst } from './advice.js';
import type { Evaluation } from './evaluation.js';

/** A gate's row as people and agents read it. */
export interface RowView {
  gateId: string;
  slice?: string;
  /** A gate that looks at a change has nothing to look at where the source is the base's. */
  status: GateRow['status'] | 'not-compared';
  outcome: Outcome;
  reason: string;
  /** For the integrity ceiling: what the server saw. */
  because?: string;
  n?: number;
  events?: number;
  value?: number;
  unit?: string;
  /** How far the value is on the passing side of its threshold. */
  headroom?: number;
  /** For a comparison of two numbers, whose `value` is the change in basis points. */
  measuredIn?: string;
  now?: number;
  before?: number;
  method?: string;
  lowerBps?: number;
  upperBps?: number;
  estimateBps?: number;
  levelBps?: number;
  op?: 'lte' | 'gte';
  threshold?: number;
  attempt?: number;
  /** The row is a floor's, judged as the policy wrote it. */
  floor?: true;
}

/** The GateReport has no field for a measured value, so it is looked up in the metrics. */
function measuredValue(
  row: GateRow,
  { packs, metrics }: Evaluation,
): Pick<RowView, 'value' | 'unit' | 'headroom' | 'measuredIn' | 'now' | 'before'> {
  const gate = packs.flatMap((pack) => pack.spec.gates).find(({ id, kind }) => id === row.gateId && kind === row.kind);
  const series = gate?.kind === 'value-threshold' ? seriesOf(metrics, gate.metric) : undefined;
  if (!series) return {};
  const merged =
    row.scope.mode === 'pooled'
      ? mergeObservations((row.scope.slices ?? []).map((slice) => own(series.bySlice, slice)))
      : series.pooled;
  const { value, unit, compared } = (row.slice === null ? merged : own(series.bySlice, row.slice)) ?? {};
  if (value == null) return {};
  const headroom =
    row.threshold &&
    Number(((row.threshold.op === 'lte' ? 1 : -1) * (row.threshold.resolved - value)).toPrecision(12)) + 0;
  const named = unit && label(unit);
  return compared ? { value, unit: 'bps', headroom, ...compared, measuredIn: named } : { value, unit: named, headroom };
}

function comparedWithItself(
  { gateId }: GateRow,
  { change, context, packs, evidence }: Evaluation,
  builtIns: BuiltIns,
): boolean {
  const gates = change?.count === 0 && context.base !== null ? packs.flatMap(({ spec }) => spec.gates) : [];
  return gates
    .filter(({ id }) => id === gateId)
    .flatMap((gate) => metricOf(gate) ?? [])
    .some((metric) => {
      const { experiment, readsDiff, needsBaseline } = traitsOf(builtIns, metric) ?? {};
      const isOfBaseRun = evidence.some(
        ({ provider, origin }) => provider === metric.provider && origin === 'base-run',
      );
      return experiment ?? readsDiff ?? (needsBaseline && isOfBaseRun);
    });
}

/** Every row of an evaluation, worst first. */
export function rowsOf(evaluation: Evaluation, builtIns: BuiltIns): RowView[] {
  const seen = [dig(evaluation.upstream.metadata, 'release_gate', 'reasons')].flat();
  const view = (row: GateRow, floor?: true): RowView => ({
    gateId: row.gateId,
    slice: row.slice === null ? undefined : label(row.slice),
    status: row.status,
    outcome: row.outcome,
    reason: reasonsOf(row)[0] ?? '',
    because: row.kind === 'upstream-ceiling' && row.status !== 'pass' ? seen.join(', ') : undefined,
    n: row.n ?? undefined,
    events: row.events ?? undefined,
    ...(row.kind === 'value-threshold' && measuredValue(row, evaluation)),
    method: row.statistic?.lowerBps === undefined ? undefined : row.statistic.method,
    lowerBps: row.statistic?.lowerBps,
    upperBps: row.statistic?.upperBps,
    estimateBps: row.statistic?.estimateBps,
    levelBps: row.statistic?.levelBps,
    op: row.threshold?.op,
    threshold: row.threshold?.resolved,
    attempt: evaluation.attempts.find(({ gateId }) => gateId === row.gateId)?.attempt,
    floor,
    ...(row.status === 'pass' &&
      comparedWithItself(row, evaluation, builtIns) && {
        status: 'not-compared',
        reason: 'nothing-changed',
        n: undefined,
        events: undefined,
      }),
  });
  return [
    ...evaluation.report.gateEvidence.map((row) => view(row)),
    ...evaluation.floorRows.map((row) => view(row, true)),
  ].sort(
    (a, b) =>
      severity(b.outcome) - severity(a.outcome) ||
      Number(a.because !== undefined) - Number(b.because !== undefined) ||
      worstFirst(a, b),
  );
}
