import { own } from '../core/json.js';
import type { Acceptance, DecisionOutput, Primitive } from './decision.js';

type Policy = Extract<Acceptance, { mode: 'primitive-policy' }>;
type Condition = Policy['rules'][number]['all'][number];
type Measures = Record<
  string,
  { value: number; normalizedBps: number; provenance: string; calibrationRef: string | null }
>;

function measuresOf(primitive: Primitive, { value, uncertainty }: DecisionOutput): Measures {
  const measures: Measures = {};
  const add = (name: string, provenance: string, raw: number, scale = 1, calibrationRef: string | null = null) => {
    measures[name] = { value: raw, normalizedBps: Math.round((raw / scale) * 1e12) / 1e8, provenance, calibrationRef };
  };
  const { calibratedRisk, confidence, distribution } = uncertainty ?? {};
  if (calibratedRisk) add('calibrated-risk', 'calibrated', calibratedRisk.value, 1, calibratedRisk.calibrationRef);
  if (primitive === 'truth-probability' && typeof value === 'number') add('yes-probability', 'provider-value', value);
  if (primitive === 'truth-probability' || !distribution) return measures;
  const entries = Object.entries(distribution);
  const sum = (term: (p: number, key: string) => number) =>
    entries.reduce((total, [key, p]) => total + term(p, key), 0);
  if (confidence != null) add('native-confidence', 'provider-confidence', confidence);
  add(
    'concentration',
    'derived',
    sum((p) => p * p),
  );
  if (primitive === 'choice') {
    const selected = own(distribution, String(value)) ?? Number.NaN;
    add('selected-probability', 'provider-distribution', selected);
    add('top-two-margin', 'derived', selected - (entries.map(([, p]) => p).sort((a, b) => b - a)[1] ?? 0));
    add(
      'entropy',
      'derived',
      entries.length > 1 ? sum((p) => (p > 0 ? -p * Math.log(p) : 0)) / Math.log(entries.length) : 0,
    );
  } else {
    const mean = sum((p, level) => p * Number(level));
    const span = entries.length - 1;
    add('expected-score', 'derived', mean, span);
    add(
      'dispersion',
      'derived',
      sum((p, level) => p * (Number(level) - mean) ** 2),
      span * span,
    );
  }
  return measures;
}

function holds(condition: Condition, bps: number): boolean {
  if ('minimumBps' in condition)
    return (bps >= condition.minimumBps && bps <= condition.maximumBps) === (condition.op === 'between');
  const limit = condition.thresholdBps;
  return { lt: bps < limit, lte: bps <= limit, gt: bps > limit, gte: bps >= limit }[condition.op];
}

function routeOf(
  policy: Policy,
  primitive: Primitive,
  { uncertainty }: DecisionOutput,
  measures: Measures,
): { route: Policy['defaultRoute']; reason: string; rule?: string } {
  const missing = { route: policy.missingEvidenceRoute, reason: 'missing-evidence' };
  if (!uncertainty?.profile) return missing;
  const { profile, distribution } = uncertainty;
  const inRange = Object.values(measures).every(({ normalizedBps }) => normalizedBps >= 0 && normalizedBps <= 10_000);
  const hasOptions =
    primitive !== 'choice' ||
    !distribution ||
    (policy.requiredOptions ?? []).every((option) => Object.hasOwn(distribution, option));
  if (!policy.compatibleUncertaintyProfiles.includes(profile) || !inRange || !hasOptions)
    return { route: policy.invalidEvidenceRoute, reason: 'invalid-evidence' };
  if (policy.calibration === 'required' && !measures['calibrated-risk'])
    return { ...missing, reason: 'calibration-required' };
  if (measures['top-two-margin']?.normalizedBps === 0) return { route: policy.tieRoute, reason: 'tie' };
  for (const { id, all, route } of policy.rules.filter((rule) => rule.primitive === primitive)) {
    if (all.some(({ metric }) => !measures[metric])) return missing;
    if (all.every((condition) => holds(condition, measures[condition.metric]?.normalizedBps ?? Number.NaN)))
      return { route, reason: 'matched', rule: id };
  }
  return { route: policy.defaultRoute, reason: 'default' };
}

/** Applies an acceptance policy to a successful output. Abstaining drops the value. */
export function applyAcceptance(acceptance: Acceptance, primitive: Primitive, output: DecisionOutput): DecisionOutput {
  const accepted: DecisionOutput = { ...output, status: 'success', reason: 'none', acceptance: undefined };
  const abstained = (reason: string): DecisionOutput => ({
    ...accepted,
    status: 'abstained',
    reason,
    value: undefined,
  });
  const { uncertainty } = accepted;
  if (acceptance.mode === 'typed-value') return accepted;
  if (acceptance.mode === 'confidence-threshold') {
    if (uncertainty?.confidence == null) return abstained('missing-confidence');
    if (uncertainty.profile !== acceptance.profile) return abstained('confidence-profile-mismatch');
    return uncertainty.confidence < acceptance.minimumBps / 10_000 ? abstained('low-confidence') : accepted;
  }
  const measures = measuresOf(primitive, accepted);
  const { route, reason, rule = null } = routeOf(acceptance, primitive, accepted, measures);
  const values = Object.fromEntries(
    Object.entries(measures).filter(([, { normalizedBps }]) => Number.isFinite(normalizedBps)),
  );
  const evidence = {
    policyVersion: acceptance.version,
    uncertaintyProfile: uncertainty?.profile ?? null,
    ...route,
    matchedRule: rule,
    reason,
    values,
  };
  return { ...(route.disposition === 'act' ? accepted : abstained('low-confidence')), acceptance: evidence };
}
