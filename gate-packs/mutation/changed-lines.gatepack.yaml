apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:mutation/changed-lines
  version: 1.0.0
  description:
    Do the tests notice faults in the new code? The mutation score of the lines added since the base, from a Stryker or
    PIT report. More ignored mutants than the baseline has also hold.
spec:
  parameters:
    minMutationScoreBps:
      type: bps
      direction: higher-is-stricter
      default: 8000
      description: The least share of mutants on changed lines that a test detects.
  metrics:
    changed-line-mutation-score: { provider: mutation/v1, kind: scalar }
    newly-ignored-mutants: { provider: mutation/v1, kind: proportion }
  gates:
    - id: changed-line-mutation-score
      kind: value-threshold
      description: The mutation score of changed lines reaches the minimum.
      metric: { provider: mutation/v1, name: changed-line-mutation-score }
      threshold: { op: gte, param: minMutationScoreBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
    - id: no-newly-ignored-mutants
      kind: count-max
      description: No more mutants are ignored than in the baseline.
      metric: { provider: mutation/v1, name: newly-ignored-mutants }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
