import { describe, expect, test } from 'vitest';
import { applyAcceptance, composeRuleset } from '../../src/index.js';
import { readJson, routing } from '../support/decisions.js';
import { dataPath, noData } from '../support/project.js';

describe('composition', () => {
  const when = { op: 'exists', left: { source: 'input', pointer: '/tier' } };
  const compose = (composition, rules, conflict = 'review', edit = undefined) => {
    const { ruleset, input, result } = routing(edit);
    Object.assign(ruleset.spec, {
      composition,
      conflict,
      rules: rules.map(([id, priority, outcome]) => ({ id, priority, outcome, when })),
    });
    return composeRuleset(ruleset, input, result.spec.evaluations);
  };
  const mixed = [
    ['c', 1, 5],
    ['b', 2, 3],
    ['a', 2, 3],
  ];
  test.each([
    ['first-match', mixed, 'completed', 3, 'ab'],
    [
      'first-match',
      [
        ['b', 2, 4],
        ['a', 2, 3],
      ],
      'review',
      'manual-triage',
      'ab',
    ],
    ['unique', [['a', 1, 3]], 'completed', 3, 'a'],
    ['unique', mixed.slice(1), 'review', 'manual-triage', 'ab'],
    ['any', mixed.slice(1), 'completed', 3, 'ab'],
    ['any', mixed, 'review', 'manual-triage', 'abc'],
    ['collect', mixed, 'completed', [3, 3, 5], 'abc'],
    ['collect-sum', mixed, 'completed', 11, 'abc'],
    ['collect-min', mixed, 'completed', 3, 'abc'],
    ['collect-max', mixed, 'completed', 5, 'abc'],
    ['collect-count', mixed, 'completed', 3, 'abc'],
    ['collect-count', [], 'defaulted', 'general-queue', ''],
  ])('%s of %j is %s', (mode, rules, status, outcome, matched) => {
    expect(compose(mode, rules)).toMatchObject({ status, outcome, matchedRules: [...matched] });
  });

  test('a conflict error has no outcome, and even an unused abstention fails the decision', () => {
    expect(compose('any', mixed, 'error')).toMatchObject({
      status: 'error',
      reason: 'conflicting-outcomes',
      outcome: undefined,
    });
    expect(
      compose('collect', mixed, 'error', ({ observed }) => Object.assign(observed, { status: 'abstained' })),
    ).toEqual({
      status: 'review',
      reason: 'evaluation-failed',
      outcome: 'manual-triage',
      matchedRules: [],
    });
  });

  test.skipIf(noData)('the reference ruleset gives its stored result', () => {
    const [ruleset, input, { spec }] = ['ruleset', 'input', 'ruleset-result'].map((name) =>
      readJson(dataPath('gates-and-decisions', `${name}.json`)),
    );
    expect(spec).toMatchObject(composeRuleset(ruleset, input, spec.evaluations));
  });
});

describe('acceptance', () => {
  const seen = (value, uncertainty = {}) => ({
    status: 'success',
    value,
    uncertainty: { profile: 'p', confidence: 0.57, distribution: { a: 0.75, b: 0.25 }, ...uncertainty },
  });
  const threshold = (minimumBps) => ({ mode: 'confidence-threshold', profile: 'p', minimumBps });
  test.each([
    [{ mode: 'typed-value' }, { confidence: null }, 'none'],
    [threshold(5700), {}, 'none'],
    [threshold(5701), {}, 'low-confidence'],
    [threshold(0), { confidence: null, profile: 'q' }, 'missing-confidence'],
    [threshold(9000), { profile: 'q' }, 'confidence-profile-mismatch'],
  ])('%j on %j gives %s', (acceptance, uncertainty, reason) => {
    expect(applyAcceptance(acceptance, 'choice', seen('a', uncertainty))).toMatchObject({
      reason,
      value: reason === 'none' ? 'a' : undefined,
    });
  });

  const review = { disposition: 'review' };
  const policy = (primitive, condition, extra = {}) => ({
    mode: 'primitive-policy',
    version: '1',
    compatibleUncertaintyProfiles: ['p'],
    calibration: 'advisory',
    rules: [{ id: 'r', primitive, all: [condition], route: { disposition: 'act' } }],
    defaultRoute: review,
    missingEvidenceRoute: review,
    invalidEvidenceRoute: review,
    tieRoute: review,
    ...extra,
  });
  const levels = { distribution: { 0: 0.25, 1: 0.25, 2: 0.5 } };
  test.each([
    ['choice', 'a', {}, 'selected-probability', 7500],
    ['choice', 'a', {}, 'top-two-margin', 5000],
    ['choice', 'a', {}, 'concentration', 6250],
    ['choice', 'a', {}, 'entropy', 8112],
    ['choice', 'a', {}, 'native-confidence', 5700],
    ['ordinal-score', 1.25, levels, 'expected-score', 6250],
    ['ordinal-score', 1.25, levels, 'dispersion', 1718],
    ['truth-probability', 0.3, {}, 'yes-probability', 3000],
    ['truth-probability', 0.3, { calibratedRisk: { value: 0.07, calibrationRef: 'c' } }, 'calibrated-risk', 700],
  ])('%s %s %j reaches %s %i and no more', (primitive, value, uncertainty, metric, bps) => {
    const at = (thresholdBps) =>
      applyAcceptance(policy(primitive, { metric, op: 'gte', thresholdBps }), primitive, seen(value, uncertainty));
    expect(at(bps)).toMatchObject({ status: 'success', acceptance: { reason: 'matched', matchedRule: 'r' } });
    expect(at(bps + 1)).toMatchObject({
      status: 'abstained',
      reason: 'low-confidence',
      acceptance: { reason: 'default' },
    });
  });

  test.each([
    ['a', { profile: null }, {}, 'missing-evidence'],
    ['a', { profile: 'q' }, {}, 'invalid-evidence'],
    ['z', {}, {}, 'invalid-evidence'],
    ['a', {}, { calibration: 'required' }, 'calibration-required'],
    ['a', { distribution: { a: 0.5, b: 0.5 } }, {}, 'tie'],
    ['a', { distribution: null }, {}, 'missing-evidence'],
  ])('%s with %j under %j is routed as %s', (value, uncertainty, extra, reason) => {
    const anything = policy('choice', { metric: 'entropy', op: 'between', minimumBps: 0, maximumBps: 10_000 }, extra);
    expect(applyAcceptance(anything, 'choice', seen(value, uncertainty))).toMatchObject({
      status: 'abstained',
      acceptance: { reason },
    });
  });
});
