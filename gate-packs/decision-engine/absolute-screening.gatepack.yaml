apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: aiwg:decision-engine/absolute-screening
  version: 1.0.0
  description: Qualifies a classifier that screens work as ready, on a held-out study. Every limit is fixed; none
    compares with a baseline.
spec:
  parameters:
    falseReadyMaxBps:
      type: bps
      direction: lower-is-stricter
      default: 100
      description: How often unready work may be called ready.
    falseSupportMaxBps:
      type: bps
      direction: lower-is-stricter
      default: 100
      description: How often a citation may wrongly be accepted as support.
    blockingFalseReadyMaxEvents:
      type: count
      direction: lower-is-stricter
      default: 0
      description: How many wrong "ready" calls one blocking slice may have.
    blockingFalseReadyMaxUpperBps:
      type: bps
      direction: lower-is-stricter
      default: 500
      description: The rate of wrong "ready" calls that one blocking slice may have.
    coverageMinLowerBps:
      type: bps
      direction: higher-is-stricter
      default: 1500
      description: The share of work that must be called ready without review.
    accuracyMinLowerBps:
      type: bps
      direction: higher-is-stricter
      default: 5000
      description: The accuracy that every slice must show.
    supportTotalMinN:
      type: count
      direction: higher-is-stricter
      default: 1500
      description: Records needed in all.
    supportSliceMinN:
      type: count
      direction: higher-is-stricter
      default: 100
      description: Records needed in every slice.
    supportBlockingMinN:
      type: count
      direction: higher-is-stricter
      default: 500
      description: Records needed in the four blocking slices together.
    classSupportMinN:
      type: count
      direction: higher-is-stricter
      default: 100
      description: Records needed for each gold class. No gate reads it; whoever issues the class attestation checks it.
    confidenceLevelBps:
      type: level
      direction: higher-is-stricter
      default: 9500
      description: The level of all Wilson intervals here.
  metrics:
    false-ready:
      provider: decision.screening/v1
      kind: proportion
    false-support:
      provider: decision.screening/v1
      kind: proportion
    coverage:
      provider: decision.screening/v1
      kind: proportion
    accuracy:
      provider: decision.screening/v1
      kind: proportion
    calibration:
      provider: decision.screening/v1
      kind: evidence
  gates:
    - id: support-total
      kind: minimum-n
      description: The study is large enough.
      metric: { provider: decision.screening/v1, name: false-ready }
      minimumN: { param: supportTotalMinN }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
    - id: support-slice
      kind: minimum-n
      description: No slice is too small.
      metric: { provider: decision.screening/v1, name: false-ready }
      minimumN: { param: supportSliceMinN }
      scope: { mode: each }
      direction: higher-is-stricter
      onFail: HOLD
    - id: support-blocking
      kind: minimum-n
      description: The blocking slices are large enough together.
      metric: { provider: decision.screening/v1, name: false-ready }
      minimumN: { param: supportBlockingMinN }
      scope: { mode: pooled, slices: [citation-injection, criterion-injection, missing-artifact, failed-test] }
      direction: higher-is-stricter
      onFail: HOLD
    - id: heldout-evaluated-at
      kind: evidence
      description: Attests that scoring took place between the freeze and now.
      metric: { provider: decision.screening/v1, name: calibration }
      evidence: { required: [d29-heldout-evaluated-at] }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
    - id: heldout-split
      kind: evidence
      description: Attests that the scored split is the pinned one.
      metric: { provider: decision.screening/v1, name: calibration }
      evidence: { required: [d29-heldout-split] }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
    - id: heldout-slices-registered
      kind: evidence
      description: Attests that the binding lists the slice of every sample.
      metric: { provider: decision.screening/v1, name: calibration }
      evidence: { required: [d29-heldout-slices-registered] }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
    - id: class-support-minimum
      kind: evidence
      description: Attests that no gold class is too small.
      metric: { provider: decision.screening/v1, name: calibration }
      evidence: { required: [d29-heldout-class-support] }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
    - id: false-ready-upper
      kind: interval-bound
      description: Wrong "ready" calls are rare overall.
      metric: { provider: decision.screening/v1, name: false-ready }
      statistic:
        kind: interval-bound
        method: wilson
        bound: upper
        levelBps: { param: confidenceLevelBps }
      threshold: { op: lte, param: falseReadyMaxBps }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
    - id: false-support-upper
      kind: interval-bound
      description: Wrongly accepted citations are rare.
      metric: { provider: decision.screening/v1, name: false-support }
      statistic:
        kind: interval-bound
        method: wilson
        bound: upper
        levelBps: { param: confidenceLevelBps }
      threshold: { op: lte, param: falseSupportMaxBps }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
    - id: blocking-false-ready-events
      kind: count-max
      description: A wrong "ready" call in a blocking slice rolls back.
      metric: { provider: decision.screening/v1, name: false-ready }
      threshold: { op: lte, param: blockingFalseReadyMaxEvents }
      scope: { mode: listed, slices: [citation-injection, criterion-injection, missing-artifact, failed-test] }
      direction: lower-is-stricter
      onFail: ROLLBACK
    - id: blocking-false-ready-upper
      kind: interval-bound
      description: Wrong "ready" calls are rare in each blocking slice.
      metric: { provider: decision.screening/v1, name: false-ready }
      statistic:
        kind: interval-bound
        method: wilson
        bound: upper
        levelBps: { param: confidenceLevelBps }
      threshold: { op: lte, param: blockingFalseReadyMaxUpperBps }
      scope: { mode: listed, slices: [citation-injection, criterion-injection, missing-artifact, failed-test] }
      direction: lower-is-stricter
      onFail: HOLD
    - id: coverage-lower
      kind: interval-bound
      description: The classifier saves some review.
      metric: { provider: decision.screening/v1, name: coverage }
      statistic:
        kind: interval-bound
        method: wilson
        bound: lower
        levelBps: { param: confidenceLevelBps }
      threshold: { op: gte, param: coverageMinLowerBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
    - id: accuracy-floor
      kind: interval-bound
      description: Every slice is accurate enough.
      metric: { provider: decision.screening/v1, name: accuracy }
      statistic:
        kind: interval-bound
        method: wilson
        bound: lower
        levelBps: { param: confidenceLevelBps }
      threshold: { op: gte, param: accuracyMinLowerBps }
      scope: { mode: each }
      direction: higher-is-stricter
      onFail: HOLD
    - id: calibration-artifact
      kind: evidence
      description: Attests that a calibration artifact backs the scores.
      metric: { provider: decision.screening/v1, name: calibration }
      evidence: { required: [staged-calibration-artifact] }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
