import { PROVIDERS } from '../evidence/providers/index.js';
import { replayEvaluation } from '../sensitivity/gate-replay.js';
import { pairedSampleSize } from '../stats/sample-size.js';
import { explainEvaluation } from '../verdict/advice.js';
import { requireRederivable } from '../verdict/derive.js';
import type { Evaluation, RecordedInputs } from '../verdict/evaluation.js';

/** The pure tasks that can take longer than a client waits for a ping. */
export const HEAVY_TASKS = {
  explainEvaluation: (inputs: RecordedInputs) => explainEvaluation(inputs, PROVIDERS),
  requireRederivable: (evaluation: Evaluation) => requireRederivable(evaluation, PROVIDERS),
  replayEvaluation: (request: Parameters<typeof replayEvaluation>[0]) => replayEvaluation(request, PROVIDERS),
  pairedSampleSize,
};

export type HeavyTasks = typeof HEAVY_TASKS;

/** Whether judging these metrics involves a bootstrap, a large histogram or very many slices. */
export function isHeavy({ packs, metrics, binding }: RecordedInputs): boolean {
  const resamples = packs.some(({ spec }) =>
    spec.gates.some((gate) => gate.kind === 'bootstrap-bound' && gate.statistic.resamples !== undefined),
  );
  const series = Object.values(metrics.providers).flatMap((section) => Object.values(section.metrics));
  return (
    resamples ||
    binding.spec.slices.length > 200 ||
    series.some(({ pooled }) => ((pooled?.histogram ?? pooled?.rates)?.length ?? 0) > 2_000)
  );
}
