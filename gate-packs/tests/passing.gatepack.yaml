apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:tests/passing
  version: 1.0.0
  description: Did the change break the tests? Any failed or errored test rolls back, and a run without a test holds.
    Reads JUnit XML or CTRF.
spec:
  metrics:
    tests-failed:
      provider: tests/v1
      kind: proportion
  gates:
    - id: tests-passing
      kind: count-max
      description: No test failed or errored.
      metric: { provider: tests/v1, name: tests-failed }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: ROLLBACK
