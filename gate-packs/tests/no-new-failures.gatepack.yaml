apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:tests/no-new-failures
  version: 1.0.0
  description:
    Is the base already red? In place of core:tests/passing, this excuses a failure that the base has too, unless a
    manifest or lock file changed.
spec:
  metrics:
    tests-newly-failed: { provider: tests/v1, kind: proportion }
  gates:
    - id: tests-no-new-failures
      kind: count-max
      description: No test fails that did not fail at the base.
      metric: { provider: tests/v1, name: tests-newly-failed }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: ROLLBACK
