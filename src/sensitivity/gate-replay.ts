import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { type JsonObject, mapValues } from '../core/json.js';
import { firstRepeat } from '../core/order.js';
import { label, quote, quoteSome } from '../core/text.js';
import { type Metrics, seriesFromSlices, seriesOf } from '../gates/metrics.js';
import { withFullNames } from '../packs/draft.js';
import { assertMeetsFloors } from '../packs/floors.js';
import { type Gate, metricOf } from '../packs/pack.js';
import { comparisonsIn } from '../packs/predicate.js';
import type { BuiltIns } from '../packs/provider.js';
import { descriptorOf, splitMetric } from '../packs/provider.js';
import { assertWithinPackFloors, bindPacks, groupsOf, type ResolvedBinding, slicesOf } from '../packs/resolve.js';
import { worstFirst } from '../verdict/advice.js';
import { type Derivation, decide, judgingFor, resolveRecorded } from '../verdict/derive.js';
import type { Evaluation } from '../verdict/evaluation.js';
import { marginOf } from './margin.js';

export interface Variant {
  id: string;
  parameters?: Record<string, number> | undefined;
  withoutSlices?: string[] | undefined;
}

const CHANGES_SHOWN = 3;

function withoutSlices(metrics: Metrics, dropped: readonly string[]): Metrics {
  const providers = mapValues(metrics.providers, (section) => ({
    ...section,
    metrics: mapValues(section.metrics, (series) => {
      const slices = Object.entries(series.bySlice);
      return slices.some(([slice]) => dropped.includes(slice))
        ? seriesFromSlices(slices.filter(([slice]) => !dropped.includes(slice)))
        : series;
    }),
  }));
  return { ...metrics, providers };
}

function judgesAnyOf(gate: Gate, slices: readonly string[], metrics: Metrics): boolean {
  const { scope } = gate;
  const metric = metricOf(gate);
  if (scope.mode === 'pooled') return scope.slices.some((slice) => slices.includes(slice));
  const measured = Object.keys((metric && seriesOf(metrics, metric))?.bySlice ?? {});
  const judged = scope.mode === 'all' ? measured : slicesOf(scope, slices);
  return judged.some((slice) => slices.includes(slice));
}

function violatesFloor(
  { binding, gates, floors, packs, parameters }: ResolvedBinding,
  dropped: readonly string[],
  metrics: Metrics,
): boolean {
  const loosened = attempt(() => {
    if (floors) assertMeetsFloors(binding, gates, floors);
    for (const pack of packs) assertWithinPackFloors(pack, parameters);
  });
  // Leaving out a slice that a floor would have judged is a way below that floor too.
  const dodged = floors?.floors.some((floor) => floor.gates.some(({ gate }) => judgesAnyOf(gate, dropped, metrics)));
  return loosened instanceof GatewrightError || dodged === true;
}

/** A pooled value that is not a mean cannot be worked out again from the slices that remain. */
function needsItems({ gates }: ResolvedBinding, { providers }: Evaluation, builtIns: BuiltIns): boolean {
  const unmergeable = [...builtIns.map(descriptorOf), ...providers].flatMap(({ id, unmergeable: names = [] }) =>
    names.map((name) => ({ provider: id, name })),
  );
  return gates.some(({ gate }) => {
    const metric = metricOf(gate);
    return unmergeable.some(({ provider, name }) =>
      gate.kind === 'predicate'
        ? comparisonsIn(gate.predicate).some(({ left }) => left.pointer.includes(`/metrics/${name}/pooled`))
        : gate.scope.mode === 'all' && provider === metric?.provider && name === splitMetric(metric.name).metric,
    );
  });
}

const keyOf = ({ row, bound }: Derivation['rows'][number]) => `${bound.packId} ${row.gateId} ${row.slice}`;

function variantRow(
  evaluation: Evaluation,
  resolved: ResolvedBinding,
  source: Derivation,
  outcomes: ReadonlyMap<string, string>,
  variant: Variant,
  builtIns: BuiltIns,
) {
  const { id: variantId, parameters = {}, withoutSlices: dropped = [] } = variant;
  const { spec } = resolved.binding;
  const unknown = dropped.filter((slice) => !spec.slices.includes(slice));
  if (unknown.length > 0)
    refuse('slice-unknown', `Variant ${quote(variantId)}: the evaluation has no slice ${quoteSome(unknown)}.`);
  const slices = spec.slices.filter((slice) => !dropped.includes(slice));
  const bound = bindPacks(
    resolved.packs,
    { ...resolved.parameters, ...withFullNames(parameters, resolved.packs) },
    resolved.floors,
    groupsOf(resolved.binding),
  );
  const varied = { ...resolved, ...bound, binding: { ...resolved.binding, spec: { ...spec, slices } } };
  const violates = violatesFloor(varied, dropped, evaluation.metrics);
  if (dropped.length > 0 && needsItems(resolved, evaluation, builtIns))
    return { variantId, inference: 'unreplayable', violatesFloor: violates };
  const metrics = dropped.length > 0 ? withoutSlices(evaluation.metrics, dropped) : evaluation.metrics;
  // A variant below a floor asks what would happen without that floor.
  const { decision, rows } = decide(evaluation, violates ? { ...varied, floors: undefined } : varied, {
    ...source.judging,
    metrics,
    slices,
    parameters: bound.parameters,
  });
  const moved = rows.filter(
    (judged) => judged.row.kind !== 'upstream-ceiling' && outcomes.get(keyOf(judged)) !== judged.row.outcome,
  );
  return {
    variantId,
    decision,
    changed: decision !== evaluation.decision,
    violatesFloor: violates,
    changedRows: moved.length,
    gates: moved.slice(0, CHANGES_SHOWN).map(({ row }) => ({
      gateId: row.gateId,
      ...(row.slice !== null && { slice: label(row.slice, 60) }),
      outcome: row.outcome,
    })),
  };
}

/** Replays an evaluation from its stored metrics: under each variant or, with none, to each gate's margin. */
export function replayEvaluation(
  {
    evaluation,
    variants,
  }: {
    evaluation: Evaluation;
    variants: readonly Variant[];
  },
  builtIns: BuiltIns,
): JsonObject[] {
  const repeated = firstRepeat(variants.map(({ id }) => id));
  if (repeated !== undefined) refuse('arguments-invalid', `Two variants have the id ${quote(repeated)}.`);
  const resolved = resolveRecorded(evaluation, builtIns);
  const source = decide(evaluation, resolved, judgingFor(evaluation, resolved));
  if (source.decision !== evaluation.decision)
    refuse('replay-mismatch', 'An unchanged replay does not give the stored decision.');
  if (variants.length === 0)
    return source.rows
      .toSorted((a, b) => worstFirst(a.row, b.row))
      .flatMap((judged) => marginOf(judged, source.judging, resolved.packs, builtIns) ?? []);
  const outcomes = new Map(source.rows.map((judged) => [keyOf(judged), judged.row.outcome]));
  return variants.map((variant) => variantRow(evaluation, resolved, source, outcomes, variant, builtIns));
}

/** The evaluations of a release or a corpus have different packs and slices, so each takes the part of a variant that is about it. */
export function variantsFor(
  evaluations: readonly Evaluation[],
  variants: readonly Variant[],
  builtIns: BuiltIns,
): Variant[][] {
  const resolved = evaluations.map((evaluation) => resolveRecorded(evaluation, builtIns));
  const takes = ({ packs }: ResolvedBinding, name: string) => {
    const named = attempt(() => withFullNames({ [name]: 0 }, packs));
    return !(named instanceof GatewrightError && named.code === 'parameter-unknown');
  };
  const has = ({ binding }: ResolvedBinding, slice: string) => binding.spec.slices.includes(slice);
  const named = variants.flatMap(({ parameters = {} }) => Object.keys(parameters));
  const sliced = variants.flatMap(({ withoutSlices: dropped = [] }) => dropped);
  // What none of them knows is left in, to be refused.
  const unknown = new Set([
    ...named.filter((name) => !resolved.some((one) => takes(one, name))),
    ...sliced.filter((slice) => !resolved.some((one) => has(one, slice))),
  ]);
  return resolved.map((one) =>
    variants.map(({ id, parameters = {}, withoutSlices: dropped = [] }) => ({
      id,
      parameters: Object.fromEntries(
        Object.entries(parameters).filter(([name]) => takes(one, name) || unknown.has(name)),
      ),
      withoutSlices: dropped.filter((slice) => has(one, slice) || unknown.has(slice)),
    })),
  );
}
