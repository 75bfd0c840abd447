import { refuse } from '../../core/errors.js';
import { matcher } from '../../core/globs.js';
import { own } from '../../core/json.js';
import { sortedSet } from '../../core/order.js';
import type { Collection } from '../../evidence/collection.js';
import type { EvidenceProvider, Measured } from '../../evidence/provider.js';
import { lookalikeWarnings, sliceSizes } from '../../evidence/slices.js';
import { changedCode } from '../../experiments/code-lines.js';
import type { Metrics, Section } from '../../gates/metrics.js';
import { digestOf } from '../../integrity/digest.js';
import { anyHas } from '../../packs/provider.js';
import type { Details } from '../../verdict/details.js';
import type { Losses } from '../../verdict/rules/evidence.js';
import { baselineVersion } from '../../verdict/rules/evidence.js';
import type { SampleFacts } from '../../verdict/rules/samples.js';
import { runBundleProvider } from '../../workspace/governance/bundle-providers.js';
import { fileDiffs } from '../../workspace/scan/changed-lines.js';
import type { Observed } from '../experiment/subject.js';
import type { EvaluationPlan } from './plan.js';

export interface Measures {
  metrics: Metrics;
  sample: SampleFacts;
  losses: Record<string, Losses>;
  /** The names behind each metric's bad events. */
  culprits: Details;
  warnings: string[];
}

/** The added lines that a provider measures, if a gate reads one of its metrics over the diff. */
async function linesFor(
  { workspace, changes, evidence }: EvaluationPlan,
  provider: EvidenceProvider,
  wanted: ReadonlySet<string>,
  collection: Collection,
) {
  const { git } = workspace.session;
  if (!git || !workspace.base || !changes || !anyHas([provider], provider.id, wanted, 'readsDiff')) return undefined;
  const excluded = matcher(evidence.rules.get(provider.id)?.exclude ?? [], workspace);
  const diffs = await fileDiffs(
    git,
    changes,
    (path) => provider.covers?.(collection, path) === true && !excluded(path),
  );
  return Promise.all(diffs.map(changedCode));
}

/** Providers that no gate reads are measured too, since a loss against a baseline holds whatever the packs. */
async function measureBuiltIns(
  plan: EvaluationPlan,
  collection: Collection,
  observed: Observed,
): Promise<Map<string, Measured>> {
  const { workspace, approvals } = plan;
  const all = new Map<string, Measured>();
  for (const provider of workspace.builtIns) {
    const wanted = plan.wanted.get(provider.id) ?? new Set<string>();
    const version = baselineVersion(collection.files, provider.id);
    const measured = provider.measure(collection, {
      wanted,
      experiments: observed,
      changed: await linesFor(plan, provider, wanted, collection),
      isApproved: (code, name) => approvals.cover({ code, name, version }),
    });
    if (!measured) continue;
    const metrics = Object.fromEntries(Object.entries(measured.metrics).filter(([name]) => wanted.has(name)));
    all.set(provider.id, { ...measured, metrics });
  }
  return all;
}

/** One section of metrics for each pinned provider, holding only those that gates read. */
export async function measure(
  plan: EvaluationPlan,
  collection: Collection,
  observed: Observed,
  signal: AbortSignal,
): Promise<Measures> {
  const { workspace, provisional, asserted } = plan;
  const measured = await measureBuiltIns(plan, collection, observed);
  const sections: Record<string, Section> = {};
  for (const { id, recordsDigest, ...identity } of provisional.binding.spec.metricProviders) {
    const rows = collection.rowsFor(id);
    const bundled = workspace.providers.get(id);
    const claimed = own(asserted?.providers, id);
    if (claimed && measured.has(id))
      refuse('metrics-invalid', `${id} has both result files and asserted metrics. Pass only the files.`);
    sections[id] =
      bundled && rows
        ? await runBundleProvider(bundled, rows, workspace.session.now(), signal)
        : {
            ...identity,
            ...(recordsDigest && { recordsDigest: digestOf(rows ?? []) }),
            metrics: measured.get(id)?.metrics ?? {},
            ...claimed,
          };
  }

  const all = [...measured].map(([id, one]) => ({ id, ...one }));
  const pinned = workspace.builtIns.filter(({ id }) => plan.evidence.providers.includes(id));
  const slices = sortedSet([
    ...sliceSizes(collection, pinned, 'candidate').keys(),
    ...sliceSizes(collection, pinned, 'baseline').keys(),
    ...Object.values(sections).flatMap(({ metrics }) =>
      Object.values(metrics).flatMap(({ bySlice }) => Object.keys(bySlice)),
    ),
  ]);
  return {
    metrics: { providers: sections, ...(asserted?.references && { references: asserted.references }) },
    sample: { slices, withoutIds: all.filter(({ lacksIds }) => lacksIds).map(({ id }) => id) },
    losses: Object.fromEntries(all.map(({ id, losses = {} }) => [id, losses])),
    culprits: Object.assign({}, ...all.map(({ culprits }) => culprits)),
    warnings: [...lookalikeWarnings(slices), ...collection.warnings, ...all.flatMap(({ warnings }) => warnings ?? [])],
  };
}
