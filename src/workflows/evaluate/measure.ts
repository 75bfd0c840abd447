import { changedCode } from '../../change/code-lines.js';
import { diffsOf } from '../../change/renames.js';
import { refuse } from '../../core/errors.js';
import { matcher } from '../../core/globs.js';
import { mapValues, own } from '../../core/json.js';
import { distinctBy, groupBy, sortedSet } from '../../core/order.js';
import type { Collection } from '../../evidence/collection.js';
import type { EvidenceProvider, Measured, MeasureRequest } from '../../evidence/provider.js';
import { lookalikeWarnings, sliceSizes } from '../../evidence/slices.js';
import type { Observed } from '../../experiments/conductor.js';
import { unapproved } from '../../experiments/experiment.js';
import type { Metrics, Section } from '../../gates/metrics.js';
import { digestOf } from '../../integrity/digest.js';
import { anyHas, splitMetric } from '../../packs/provider.js';
import type { Details } from '../../verdict/details.js';
import type { EvidenceFacts, Losses } from '../../verdict/rules/evidence.js';
import { baselineVersion } from '../../verdict/rules/evidence.js';
import type { SampleFacts } from '../../verdict/rules/samples.js';
import { runBundleProvider } from '../../workspace/governance/bundle-providers.js';
import { changedTexts } from '../../workspace/scan/changed-lines.js';
import { droppedItems } from '../../workspace/stored/attempted-items.js';
import type { EvaluationPlan } from './plan.js';
import type { EvidenceRead } from './read-evidence.js';

export interface Measures {
  metrics: Metrics;
  sample: SampleFacts;
  losses: Record<string, Losses>;
  /** The names behind each metric's bad events. */
  culprits: Details;
  questions: EvidenceFacts['questions'];
  /** The eval items that gates read. */
  items: Measured['items'];
  warnings: string[];
  /** The units behind a gate's metric, if its sample can grow. */
  unitsOf(metric: { provider: string; name: string }): string[] | undefined;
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
  const measured = changes.filter(({ path }) => provider.covers?.(collection, path) === true && !excluded(path));
  return Promise.all(diffsOf(await changedTexts(git, measured)).map(changedCode));
}

/** What a provider measured for one named floor, under that floor's metric names. */
function underName({ metrics, culprits = {}, ...rest }: Measured, name: string): Measured {
  const rename = <T>(values: Record<string, T>) =>
    Object.fromEntries(Object.entries(values).map(([metric, value]) => [`${metric}@${name}`, value]));
  return { ...rest, metrics: rename(metrics), culprits: rename(culprits) };
}

/** Providers that no gate reads are measured too, since a loss against a baseline holds whatever the packs. */
async function measureBuiltIns(plan: EvaluationPlan, { collection, views }: EvidenceRead, observed: Observed) {
  const { workspace, approvals } = plan;
  const all: (Measured & { id: string; view?: string })[] = [];
  for (const provider of workspace.builtIns) {
    const { id } = provider;
    const wanted = plan.wanted.get(id) ?? new Set<string>();
    const version = baselineVersion(collection.files, id);
    const request: MeasureRequest = {
      wanted,
      experiments: observed,
      changed: await linesFor(plan, provider, wanted, collection),
      isApproved: (code, name) => approvals.cover({ code, name, version }),
    };
    const measured = provider.measure(collection, request);
    if (measured) all.push({ ...measured, id });
    for (const [view, rows] of provider.readsColumns ? views : []) {
      const ofView = [...wanted]
        .map(splitMetric)
        .filter(({ name }) => name === view)
        .map(({ metric }) => metric);
      const seen = provider.measure(rows, { ...request, wanted: new Set(ofView) });
      if (seen) all.push({ ...underName(seen, view), id, view });
    }
  }
  return all;
}

/** One section of metrics for each pinned provider, holding only those that gates read. */
export async function measure(
  plan: EvaluationPlan,
  read: EvidenceRead,
  observed: Observed,
  signal: AbortSignal,
): Promise<Measures> {
  const { workspace, provisional, asserted } = plan;
  const { collection } = read;
  const all = await measureBuiltIns(plan, read, observed);
  const measured = groupBy(all, ({ id }) => id);
  const metricsOf = (id: string) =>
    Object.fromEntries(
      (measured.get(id) ?? [])
        .flatMap(({ metrics }) => Object.entries(metrics))
        .filter(([name]) => plan.wanted.get(id)?.has(name)),
    );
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
            metrics: metricsOf(id),
            ...claimed,
          };
  }

  const pinned = workspace.builtIns.filter(({ id }) => plan.evidence.providers.includes(id));
  const slices = sortedSet([
    ...sliceSizes(collection, pinned, 'candidate').keys(),
    ...sliceSizes(collection, pinned, 'baseline').keys(),
    ...Object.values(sections).flatMap(({ metrics }) =>
      Object.values(metrics).flatMap(({ bySlice }) => Object.keys(bySlice)),
    ),
  ]);
  const items = all.find(({ id, items }) => items && plan.evidence.providers.includes(id))?.items;
  const regraded = all.flatMap(({ id, gradingChanges = [] }) =>
    gradingChanges.map((item) => ({
      ...item,
      version: digestOf([item.version, baselineVersion(collection.files, id)]),
    })),
  );
  const questions = {
    'item-dropped': items ? await droppedItems(workspace, items) : [],
    'grading-changed': distinctBy(regraded, ({ version }) => version),
  };
  return {
    items,
    questions: mapValues(questions, (found, code) => unapproved(plan.approvals, code, found)),
    metrics: { providers: sections, ...(asserted?.references && { references: asserted.references }) },
    sample: { slices, withoutIds: all.filter(({ lacksIds }) => lacksIds).map(({ id }) => id) },
    losses: Object.fromEntries(
      [...measured].map(([id, parts]) => [
        id,
        parts.find(({ losses = {} }) => Object.values(losses).some(({ length }) => length > 0))?.losses ?? {},
      ]),
    ),
    unitsOf: ({ provider, name }) =>
      all.find(({ id, view }) => id === provider && view === splitMetric(name).name)?.units?.(),
    culprits: Object.assign({}, ...all.map(({ culprits }) => culprits)),
    warnings: [
      ...new Set([
        // Where a gate judges slices apart, this is a finding.
        ...(provisional.gates.every(({ gate }) => gate.scope.mode === 'all') ? lookalikeWarnings(slices) : []),
        ...collection.warnings,
        ...all.flatMap(({ warnings }) => warnings ?? []),
      ]),
    ],
  };
}
