import { refuse } from '../../core/errors.js';
import type { Measurement, Observation } from '../../gates/metrics.js';
import type { Columns } from '../../packs/columns.js';
import { sizeOf } from '../../stats/betting.js';
import type { EvalEvidence, ItemValue } from './eval-units.js';
import { clusterFinder, observeUnits, UNPAIRED } from './eval-units.js';
import { ABSENT, ERRORED, type ItemSide } from './items.js';

/** An item's mean score on its own scale, where each errored row has `ifErrored`. */
export function scoreAt(side: ItemSide, index: number, ifErrored: number): number | undefined {
  const { rows, errored } = side.repeatsAt(index);
  const mean = side.scores.at(index);
  if (errored === 0) return mean;
  return errored === rows || mean === undefined ? ifErrored : (mean * (rows - errored) + ifErrored * errored) / rows;
}

export const scaleOf = ({ scoreMin = 0, scoreMax = 1, lowerIsBetter }: Columns) =>
  lowerIsBetter ? { worst: scoreMax, best: scoreMin } : { worst: scoreMin, best: scoreMax };

function requireWithinScale({ candidate, baseline, columns: { scoreMin = 0, scoreMax = 1 } }: EvalEvidence): void {
  if (scoreMin >= scoreMax) refuse('columns-needed', 'columns.scoreMin must be below columns.scoreMax.');
  for (const { least, most } of [candidate.scoreRange, baseline.scoreRange])
    if (least < scoreMin || most > scoreMax)
      refuse(
        'columns-needed',
        `A score of ${least < scoreMin ? least : most} is outside ${scoreMin} to ${scoreMax}. Set columns.scoreMin and columns.scoreMax to the ends of the scale.`,
      );
}

const asHistogram = (histogram: [number, number][]): Measurement => ({ n: sizeOf(histogram), histogram });

export function scoreDifference(evidence: EvalEvidence, indexes: Uint32Array): Observation | undefined {
  const { candidate, baseline, columns } = evidence;
  if (baseline.scores.empty || candidate.scores.empty) return undefined;
  requireWithinScale(evidence);
  const { worst, best } = scaleOf(columns);
  const differenceAt = (index: number): ItemValue => {
    const isErrored = baseline.stateAt(index) === ERRORED && baseline.scores.at(index) === undefined;
    const before = isErrored ? baseline.scores.overall : baseline.scores.at(index);
    if (before === undefined) return UNPAIRED;
    const gain = (fallback: number) => ((scoreAt(candidate, index, fallback) ?? fallback) - before) / (best - worst);
    const plain = candidate.stateAt(index) === ABSENT ? undefined : gain(worst);
    if (!isErrored) return { plain, favourable: gain(best) };
    // With no score before, an item counts only where it falls short of the baseline's mean.
    return plain !== undefined && plain < 0 ? { plain, favourable: 0 } : UNPAIRED;
  };
  return observeUnits(clusterFinder(baseline, columns), indexes, differenceAt, asHistogram);
}

/** Each score as a share of the top of its scale, so that 4 of 5 is 0.8 whether the scale starts at 0 or at 1. */
export function scoreLevel(evidence: EvalEvidence, indexes: Uint32Array): Observation | undefined {
  const { candidate, columns } = evidence;
  if (candidate.scores.empty) return undefined;
  requireWithinScale(evidence);
  const { worst, best } = scaleOf({ ...columns, scoreMin: Math.min(0, columns.scoreMin ?? 0) });
  const ends = scaleOf(columns);
  const levelAt = (index: number, fallback: number) =>
    ((scoreAt(candidate, index, fallback) ?? fallback) - worst) / (best - worst);
  const valueAt = (index: number) => ({ plain: levelAt(index, ends.worst), favourable: levelAt(index, ends.best) });
  return observeUnits(clusterFinder(candidate, columns), indexes, valueAt, asHistogram);
}
