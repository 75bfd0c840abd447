import { asRefusal, GatewrightError } from '../../core/errors.js';
import { dig, mapValues } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { readBounded } from '../../host/files.js';
import { fileDigest } from '../../host/git/content-id.js';
import { workspaceFile } from '../../host/paths.js';
import { digestOf } from '../../integrity/digest.js';
import type { QualificationPlan } from '../../policy/qualification.js';
import { evaluatePreregisteredBinaryBenchmark } from '../../qualification/benchmark.js';
import type { Qualification } from '../../qualification/record.js';
import { deriveCacheLayerPins } from '../../qualification/release-record.js';
import { measureLabelStability } from '../../stats/heldout.js';
import { readDocument } from '../../workspace/records.js';
import { guardedPaths } from '../../workspace/scan/protected-paths.js';
import { type SourceState, statesOf } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import { predicted, readSamples } from './measure-heldout.js';

type Benchmark = () => Promise<ReturnType<typeof evaluatePreregisteredBinaryBenchmark>>;

/** Scores the plan's held-out predictions, if it has any. They are read once, when first asked for, as a case may write them. */
export function benchmarkOf(workspace: Workspace, { splitPlan }: QualificationPlan): Benchmark | undefined {
  if (!splitPlan?.samples) return undefined;
  const { samples, file, trustedDigest } = splitPlan;
  const score: Benchmark = async () => {
    const rows = await readSamples(workspace, samples);
    const { value } = await readDocument(workspace, file, 'splitPlan');
    return evaluatePreregisteredBinaryBenchmark(value, trustedDigest, rows, predicted(rows), {
      digestModes: ['canonical', 'legacy'],
    });
  };
  let scoring: ReturnType<Benchmark> | undefined;
  return () => {
    scoring ??= score();
    return scoring;
  };
}

/** What the release record will bind, measured at the time of the run. A part that cannot be measured is left out, with the reason in `problems`. */
export async function releaseFacts(
  workspace: Workspace,
  name: string,
  plan: QualificationPlan,
  run: {
    source: SourceState;
    reviewer: string | null;
    measured: Record<string, number>;
    benchmark: Benchmark | undefined;
  },
  problems: string[],
): Promise<Qualification['facts']> {
  const { root, policy } = workspace;
  const { splitPlan, load, cacheLayers, budgets = {} } = plan;
  async function optional<Input, T>(
    input: Input | undefined,
    work: (input: Input) => T | Promise<T>,
  ): Promise<T | null> {
    const result =
      input === undefined
        ? null
        : await Promise.resolve(input)
            .then((value) => work(value))
            .catch(asRefusal);
    if (!(result instanceof GatewrightError)) return result;
    problems.push(result.message);
    return null;
  }
  const scored = await optional(run.benchmark, (benchmark) => benchmark());
  if (scored && scored.decision !== 'pass')
    problems.push(`The held-out predictions do not pass the benchmark: ${scored.reasons.join(', ')}.`);
  const stabilityOf = (part: QualificationPlan['stability']) =>
    optional(part, async ({ samples, maximumChangedRate }) =>
      measureLabelStability(await readSamples(workspace, samples), maximumChangedRate),
    );
  const observations = await optional(load, async ({ file }) =>
    dig((await readDocument(workspace, file, 'load')).value, 'observations'),
  );
  const pins = await Promise.all(
    Object.entries(plan.pins ?? {}).map(
      async ([pin, path]) => [pin, await optional(path, (file) => fileDigest(workspaceFile(root, file)))] as const,
    ),
  );
  const guarded = [
    ...(await statesOf(workspace, await guardedPaths(workspace, run.source, policy.protect ?? []), run.source)),
  ]
    .map(([path, { id }]) => `${path} ${id}`)
    .sort();
  const text = (path: string) => readBounded(workspaceFile(root, path).absolute, path, LIMITS.documentBytes).toString();
  const actualOf = (budget: string) =>
    [dig(run.measured, budget), dig(scored, 'metrics', 'overall', budget), dig(observations, budget)].find(
      (value) => typeof value === 'number' && value >= 0,
    );
  return {
    environment: `${plan.mode ?? 'offline'} node-${process.versions.node} ${process.platform}`,
    commands: [`gatewright qualify ${name}`],
    pins: Object.fromEntries(pins.flatMap(([pin, digest]) => (digest ? [[pin, digest]] : []))),
    budgets,
    actuals: Object.fromEntries(
      Object.entries(mapValues(budgets, (_, budget) => actualOf(budget))).flatMap(([budget, actual]) =>
        typeof actual === 'number' ? [[budget, actual]] : [],
      ),
    ),
    reviewer: run.reviewer,
    benchmark:
      scored && splitPlan
        ? {
            planDigest: splitPlan.trustedDigest,
            trustedPlanDigest: splitPlan.trustedDigest,
            decision: scored.decision,
            sampleN: scored.metrics.overall.sampleN,
            minimumN: scored.minimumN,
          }
        : null,
    metrics: scored && {
      ...scored.metrics,
      stability: await stabilityOf(plan.stability),
      injectionSensitivity: await stabilityOf(plan.injectionSensitivity),
    },
    // The policy is always among what is protected.
    integritySnapshot: { digest: digestOf([workspace.digest, guarded]), artifactCount: guarded.length + 1 },
    cacheLayers: await optional(cacheLayers, (layers) =>
      deriveCacheLayerPins({
        compilePrefixCache: text(layers.compilePrefixCache),
        receiptReplay: text(layers.receiptReplay),
        resultCache: text(layers.resultCache),
      }),
    ),
  };
}
