import { own } from '../core/json.js';
import type { Outcome } from '../core/outcome.js';
import type { BoundGate, ParameterValues } from '../packs/gate-numbers.js';
import { type Gate, type GateOf, isStatistical, looksForHarm, metricOf, type StatisticalGate } from '../packs/pack.js';
import { evaluatePredicate } from '../packs/predicate.js';
import { slicesOf } from '../packs/resolve.js';
import type { Interval } from '../stats/interval.js';
import { HIGHEST_LEVEL, spentLevel } from '../stats/interval.js';
import { isCount, type Metrics, mergeObservations, type Observation, seriesOf } from './metrics.js';
import type { GateRow } from './report.js';
import { barOf, cautiousEnd, clears, type Estimates, estimateOnce, eventsProblem, hopefulEnd } from './statistic.js';
import type { IntegrityCheck } from './upstream.js';
import type { Method, Reason } from './vocabulary.js';

export interface Judging {
  metrics: Metrics;
  parameters: ParameterValues;
  slices: readonly string[];
  now: string;
  integrity: IntegrityCheck | undefined;
  /** The attempt number by `attemptKey`, for gates whose error rate is spent across retries. */
  attempts: Readonly<Record<string, number>>;
  /** The keys of the gates whose sample may grow from look to look. */
  sequential?: readonly string[] | undefined;
  estimates: Estimates;
}

/** A row together with what it was judged from. */
export interface Judged {
  row: GateRow;
  bound: BoundGate;
  observation: Observation | undefined;
}

type Statistic = NonNullable<GateRow['statistic']> & { method: Method };
/** What one row says, before it is given its gate and slice. */
interface Ruling extends Pick<GateRow, 'status' | 'outcome' | 'events' | 'threshold'> {
  reasons: Reason[];
  statistic?: Statistic;
}
type MeasuredGate = Exclude<Gate, GateOf<'predicate' | 'upstream-ceiling' | 'evidence'>>;

/** Names what a statistical gate tests rather than the gate, so that renaming it starts no new count. */
export const attemptKey = (gate: StatisticalGate): string =>
  `${gate.metric.provider} ${gate.metric.name} ${gate.scope.mode}`;

export function levelFor(gate: StatisticalGate, levelBps: number, attempts: Judging['attempts']): number {
  const attempt = own(attempts, attemptKey(gate));
  return attempt === undefined ? levelBps : Math.min(HIGHEST_LEVEL, spentLevel(levelBps, attempt));
}

const insufficient = (reason: Reason): Ruling => ({ status: 'insufficient', outcome: 'HOLD', reasons: [reason] });
const passed = (reason: Reason): Ruling => ({ status: 'pass', outcome: 'PROMOTE', reasons: [reason] });
const failed = (outcome: Outcome, ...reasons: Reason[]): Ruling => ({ status: 'fail', outcome, reasons });

/** A failure that errored items alone explain holds, whatever `onFail` says. */
function failure(gate: Gate, reason: Reason, favourablePasses: boolean): Ruling {
  return favourablePasses ? failed('HOLD', reason, 'errored-items-decide') : failed(gate.onFail, reason);
}

function thresholdOf(bound: BoundGate): GateRow['threshold'] {
  return 'threshold' in bound.gate
    ? { ...bound.gate.threshold, resolved: bound.threshold }
    : { op: 'gte', resolved: bound.marginBps };
}

function statisticalReasons(gate: StatisticalGate): { pass: Reason; fail: Reason } {
  if (gate.kind !== 'paired-difference') return { pass: 'bound-within-threshold', fail: 'bound-breaches-threshold' };
  return gate.statistic.mode === 'superiority'
    ? { pass: 'lower-bound-above-margin', fail: 'lower-bound-at-or-below-margin' }
    : { pass: 'lower-bound-at-or-above-margin', fail: 'lower-bound-below-margin' };
}

export const isSequential = (gate: StatisticalGate, { sequential }: Pick<Judging, 'sequential'>): boolean =>
  sequential?.includes(attemptKey(gate)) === true;

/** Rows name a method as their gate does. */
const methodName = (gate: StatisticalGate, { method }: Interval): Method =>
  method === 'newcombe-10' && gate.statistic.method === 'newcombe' ? 'newcombe' : method;

/**
 * Passes unless the whole interval is below the margin. A higher level would make that easier, so retries spend none of
 * it, and it is divided only among the slices that have data.
 */
function judgeHarm(gate: StatisticalGate, bound: BoundGate, observation: Observation, judging: Judging): Ruling {
  const levelBps = 10_000 - (10_000 - bound.levelBps) / Math.max(1, targetsOf(gate, judging).length);
  const interval = estimateOnce(judging.estimates, gate, observation, levelBps);
  if (typeof interval === 'string') return insufficient(interval);
  const { lowerBps, upperBps, estimateBps } = interval;
  const method = methodName(gate, interval);
  const shown = { statistic: { method, levelBps, lowerBps, upperBps, estimateBps }, threshold: thresholdOf(bound) };
  if (upperBps >= bound.marginBps) return { ...passed('not-shown-worse'), ...shown };
  const best = estimateOnce(judging.estimates, gate, observation.favourable ?? observation, levelBps);
  const errorsDecide = typeof best === 'string' || best.upperBps >= bound.marginBps;
  return {
    ...(errorsDecide ? failure(gate, 'shown-worse', true) : failed(gate.onFail, 'shown-worse', 'refuted')),
    ...shown,
  };
}

function judgeStatistic(gate: StatisticalGate, bound: BoundGate, observation: Observation, judging: Judging): Ruling {
  const levelBps = levelFor(gate, bound.levelBps, judging.attempts);
  const events =
    gate.kind === 'interval-bound' ? { events: isCount(observation.events) ? observation.events : null } : {};
  const interval = estimateOnce(judging.estimates, gate, observation, levelBps, isSequential(gate, judging));
  if (typeof interval === 'string') return { ...insufficient(interval), ...events };
  const { lowerBps, upperBps, estimateBps } = interval;
  const method = methodName(gate, interval);
  const shown = {
    ...events,
    statistic: { method, levelBps, lowerBps, upperBps, estimateBps },
    threshold: thresholdOf(bound),
  };
  const bar = barOf(bound);
  const { pass, fail } = statisticalReasons(gate);
  if (clears(bar, cautiousEnd(bar, interval))) return { ...passed(pass), ...shown };

  const favourableAt = (level: number) =>
    estimateOnce(judging.estimates, gate, observation.favourable ?? observation, level, isSequential(gate, judging));
  if (gate.onRefuted) {
    // Any one slice can refute the gate, so they share its error rate.
    const chances = Math.max(1, slicesOf(gate.scope, judging.slices).length);
    const share = (10_000 - bound.levelBps) / chances;
    // The bootstrap takes whole levels only.
    const best = favourableAt(10_000 - (method === 'bootstrap' ? Math.floor(share) : share));
    if (typeof best !== 'string' && !clears(bar, hopefulEnd(bar, best)))
      return { ...failed(gate.onRefuted, fail, 'refuted'), ...shown };
  }
  const best = favourableAt(levelBps);
  return { ...failure(gate, fail, typeof best === 'string' || clears(bar, cautiousEnd(bar, best))), ...shown };
}

export function judgeMeasured(
  gate: MeasuredGate,
  bound: BoundGate,
  observation: Observation | undefined,
  judging: Judging,
): Ruling {
  if (!observation) return insufficient('metric-missing');
  const { n, events, value, favourable } = observation;
  if (!isCount(n)) return insufficient('support-unknown');
  if (n < bound.minimumN || (n === 0 && !isStatistical(gate))) return insufficient('below-minimum-n');
  if (isStatistical(gate)) return (looksForHarm(gate) ? judgeHarm : judgeStatistic)(gate, bound, observation, judging);
  if (gate.kind === 'minimum-n') return { ...passed('support-met'), statistic: { method: 'support-count' } };

  const noun = gate.kind === 'value-threshold' ? 'value' : 'count';
  const observed = noun === 'value' ? value : events;
  const best = noun === 'value' ? favourable?.value : favourable?.events;
  const counted = noun === 'count' ? { events: isCount(events) ? events : null } : {};
  const problem = noun === 'count' ? eventsProblem(observation) : undefined;
  if (problem || observed == null) return { ...insufficient(problem ?? 'value-unknown'), ...counted };
  const bar = barOf(bound);
  const ruling = clears(bar, observed)
    ? passed(`${noun}-within-threshold`)
    : failure(gate, `${noun}-breaches-threshold`, best != null && clears(bar, best));
  return { ...ruling, ...counted, statistic: { method: `exact-${noun}` }, threshold: thresholdOf(bound) };
}

/** The worst record of an id decides, and a failed id outranks a missing one. */
function judgeEvidence(gate: GateOf<'evidence'>, observation: Observation | undefined, now: string): Ruling {
  const available = observation?.available;
  if (!available) return insufficient('evidence-unknown');
  const statistic: Statistic = { method: 'evidence-present' };
  const { required } = gate.evidence;
  const relevant = available.filter(({ id }) => required.includes(id));
  if (relevant.some((entry) => !entry.passed)) return { ...failed(gate.onFail, 'evidence-failed'), statistic };
  if (relevant.some(({ expiresAt }) => expiresAt != null && !(Date.parse(expiresAt) > Date.parse(now)))) {
    return { ...failed(gate.onFail, 'evidence-expired'), statistic };
  }
  const complete = required.every((id) => relevant.some((entry) => entry.id === id));
  return { ...(complete ? passed('evidence-present') : insufficient('evidence-missing')), statistic };
}

function judgePredicate(gate: GateOf<'predicate'>, { metrics, parameters, slices }: Judging): Ruling {
  const truth = evaluatePredicate(gate.predicate, { input: { metrics, parameters, slices }, decisions: {} });
  const statistic: Statistic = { method: 'predicate' };
  if (truth === 'unknown') return { ...insufficient('predicate-unknown'), statistic };
  if (truth) return { ...passed('predicate-true'), statistic };
  return { ...failed(gate.onFail, 'predicate-false'), statistic };
}

function judgeUpstream(integrity: IntegrityCheck | undefined): Ruling {
  if (!integrity) return insufficient('upstream-missing');
  const statistic: Statistic = { method: 'upstream-integrity' };
  if (integrity.decision === 'PROMOTE') return { ...passed('upstream-clean'), statistic };
  if (integrity.decision === 'HOLD') return { ...failed('HOLD', 'upstream-allowlist'), statistic };
  return { ...failed('ROLLBACK', 'upstream-compromised'), statistic };
}

function targetsOf(gate: Gate, judging: Judging): [string | null, Observation | undefined][] {
  const metric = metricOf(gate);
  const series = metric && seriesOf(judging.metrics, metric);
  const { scope } = gate;
  if (scope.mode === 'all') return [[null, series?.pooled ?? undefined]];
  if (scope.mode === 'pooled')
    return [[null, mergeObservations(scope.slices.map((slice) => own(series?.bySlice, slice)))]];
  const slices = slicesOf(scope, judging.slices).filter(
    (slice) => !looksForHarm(gate) || own(series?.bySlice, slice)?.n,
  );
  return slices.map((slice) => [slice, own(series?.bySlice, slice)]);
}

/** A gate's rows: one for each slice in its scope, or one in all. */
export function judgeGate(bound: BoundGate, judging: Judging): Judged[] {
  const { gate } = bound;
  const scope = 'slices' in gate.scope ? gate.scope : { mode: gate.scope.mode };
  const judged = (ruling: Ruling, slice: string | null = null, observation?: Observation): Judged => {
    const n = isCount(observation?.n) ? observation.n : null;
    const reasons = ruling.reasons.map((reason) => `${gate.id}:${reason}`);
    return { bound, observation, row: { gateId: gate.id, kind: gate.kind, scope, slice, n, ...ruling, reasons } };
  };
  if (gate.kind === 'predicate') return [judged(judgePredicate(gate, judging))];
  if (gate.kind === 'upstream-ceiling') return [judged(judgeUpstream(judging.integrity))];
  const targets = targetsOf(gate, judging);
  if (targets.length === 0) return [judged(insufficient('no-evaluation-targets'))];
  return targets.map(([slice, observation]) =>
    judged(
      gate.kind === 'evidence'
        ? judgeEvidence(gate, observation, judging.now)
        : judgeMeasured(gate, bound, observation, judging),
      slice,
      observation,
    ),
  );
}
