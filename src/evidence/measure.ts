import { mapValues } from '../core/json.js';
import { groupBy } from '../core/order.js';
import { plural, quoteSome } from '../core/text.js';
import { type Observation, pooledSeries, type Series } from '../gates/metrics.js';
import type { Collection } from './collection.js';
import { looseName } from './readers/cells.js';
import { findingObservations } from './readers/sarif.js';
import { RECORD_PROVIDERS } from './row-provider.js';
import { type ChangedFile, changedLineCoverage, coverageShare } from './tables/coverage.js';
import { type EvalEvidence, evalSeries, itemIds, itemsBySlice } from './tables/eval-metrics.js';
import { ABSENT, ERRORED, FAILED, PASSED } from './tables/items.js';
import { testObservations } from './tables/tests.js';

/** Tests or items that the baseline had and the candidate lacks or skips. A person may approve each. */
export interface Losses {
  'test-missing': string[];
  'test-skipped': string[];
  'item-missing': string[];
}

export interface Measured {
  metrics: Map<string, Record<string, Series>>;
  losses: Losses;
  /** The names behind a metric's bad events, by metric. They are shown, but never signed. */
  culprits: Record<string, string[]>;
  /** Providers whose candidate rows lack ids. */
  withoutIds: string[];
}

export interface MeasureOptions {
  wanted: ReadonlyMap<string, ReadonlySet<string>>;
  isApproved(code: keyof Losses, name: string): boolean;
  /** Undefined when the base is unknown. */
  changed: readonly ChangedFile[] | undefined;
}

const CULPRITS_KEPT = 1_000;
const pooled = (observations: Record<string, Observation>) => mapValues(observations, pooledSeries);

function measureTests(collection: Collection, { isApproved, wanted }: MeasureOptions, into: Measured): void {
  const candidate = collection.candidate.tests;
  const baseline = collection.baseline.tests;
  const missing = baseline.missingFrom(candidate).filter((name) => !isApproved('test-missing', name));
  const watchesSkips = wanted.get('tests/v1')?.has('tests-newly-skipped');
  const skipped = watchesSkips
    ? baseline.newlySkippedIn(candidate).filter((name) => !isApproved('test-skipped', name))
    : [];
  const compared = collection.has('tests/v1', 'baseline')
    ? { n: baseline.named.size, missing: missing.length, newlySkipped: skipped.length }
    : undefined;
  Object.assign(into.losses, { 'test-missing': missing, 'test-skipped': skipped });
  into.culprits['tests-failed'] = candidate.broken().slice(0, CULPRITS_KEPT);
  into.metrics.set('tests/v1', pooled(testObservations(candidate, compared)));
}

function measureCoverage(
  { candidate: { coverage }, warnings }: Collection,
  { changed }: MeasureOptions,
  into: Measured,
): void {
  const counts = coverage.counts();
  const observations: Record<string, Observation> = {
    'line-coverage': coverageShare(counts.linesHit, counts.linesFound),
    'branch-coverage': coverageShare(counts.branchesHit, counts.branchesFound),
  };
  if (changed) {
    const { found, uncovered } = changedLineCoverage(coverage, changed);
    if (found === 0)
      warnings.push('No executable line differs from the base, so changed-line coverage has nothing to miss.');
    // With nothing changed, the report as a whole is the support: an empty report still holds.
    observations['changed-line-coverage'] =
      found > 0 ? coverageShare(found - uncovered.length, found) : { n: counts.linesFound, value: 10_000 };
    into.culprits['changed-line-coverage'] = uncovered.slice(0, CULPRITS_KEPT);
  }
  into.metrics.set('coverage/v1', pooled(observations));
}

function measureEvals(collection: Collection, { wanted, isApproved }: MeasureOptions, into: Measured): void {
  const candidate = collection.candidate.items;
  const baseline = collection.baseline.items;
  const evidence: EvalEvidence = { candidate, baseline, scoreMax: collection.options.columns.scoreMax ?? 1 };
  for (const id of baseline.size > 0 ? itemIds(evidence, (now, before) => now === ABSENT && before !== ABSENT) : []) {
    if (isApproved('item-missing', id)) baseline.states[baseline.names.ids.indexOf(id)] = ABSENT;
    else into.losses['item-missing'].push(id);
  }
  if (candidate.withoutId + baseline.withoutId > 0) into.withoutIds.push('evals/v1');
  if (candidate.repeats > 0)
    collection.warnings.push(
      `${plural(candidate.repeats, 'row')} repeat an id. Each item counts once, and passes only if all its rows do.`,
    );
  const bad = (state: number) => state === FAILED || state === ERRORED;
  const regressed =
    baseline.size > 0 ? itemIds(evidence, (now, before) => bad(now) && before === PASSED, CULPRITS_KEPT) : [];
  Object.assign(into.culprits, {
    'pass-rate': itemIds(evidence, bad, CULPRITS_KEPT),
    'paired-pass': regressed,
    'new-failures': regressed,
  });
  const series = [...(wanted.get('evals/v1') ?? [])].flatMap((name) => {
    const found = evalSeries(name, evidence);
    return found ? [[name, found] as const] : [];
  });
  into.metrics.set('evals/v1', Object.fromEntries(series));
}

/** Turns what was read into the metrics of the built-in providers. */
export function measure(collection: Collection, options: MeasureOptions): Measured {
  const into: Measured = {
    metrics: new Map(),
    losses: { 'test-missing': [], 'test-skipped': [], 'item-missing': [] },
    culprits: {},
    withoutIds: [],
  };
  if (collection.has('tests/v1', 'candidate')) measureTests(collection, options, into);
  if (collection.has('coverage/v1', 'candidate')) measureCoverage(collection, options, into);
  if (collection.has('evals/v1', 'candidate')) measureEvals(collection, options, into);
  if (collection.has('findings/v1', 'candidate')) {
    const { findings } = collection.candidate;
    if (findings.suppressed && !collection.has('findings/v1', 'baseline')) {
      collection.warnings.push(
        `${plural(findings.suppressed, 'result')} suppressed, with no baseline to show whether that is new.`,
      );
    }
    into.metrics.set('findings/v1', pooled(findingObservations(findings, collection.baseline.findings)));
  }
  for (const [id, records] of collection.records) {
    const computed = RECORD_PROVIDERS[id]?.compute(records);
    if (computed) into.metrics.set(id, computed.metrics);
    if (computed?.withoutId) {
      into.withoutIds.push(id);
      collection.warnings.push(
        `${plural(computed.withoutId, 'record')} of ${id} have no "item" id, so copies cannot be detected and no statistical floor is met.`,
      );
    }
  }
  return into;
}

export function lookalikeWarnings(slices: readonly string[]): string[] {
  const groups = groupBy(slices, (slice) => looseName(slice.normalize('NFKC')));
  const alike = [...groups.values()].filter((group) => group.length > 1).flat();
  return alike.length > 0
    ? [`The slices ${quoteSome(alike)} differ only in letter case or punctuation. They are judged apart.`]
    : [];
}

/** The number of eval items in each slice of one side. */
export function sliceSizes(collection: Collection, role: 'candidate' | 'baseline'): Map<string, number> {
  return new Map(itemsBySlice(collection[role].items).map(([slice, indexes]) => [slice, indexes.length]));
}
