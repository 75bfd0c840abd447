apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:tests/no-regression
  version: 1.0.0
  description: Were tests deleted, removed, renamed, disabled or skipped? Holds, by name, on each test that the baseline
    ran and the candidate did not.
spec:
  metrics:
    tests-missing:
      provider: tests/v1
      kind: proportion
    tests-newly-skipped:
      provider: tests/v1
      kind: proportion
  gates:
    - id: tests-not-missing
      kind: count-max
      description: Every test of the baseline is still there.
      metric: { provider: tests/v1, name: tests-missing }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
    - id: tests-not-skipped
      kind: count-max
      description: No test that the baseline ran is now skipped.
      metric: { provider: tests/v1, name: tests-newly-skipped }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
