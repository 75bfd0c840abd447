apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:tests/base-tests
  version: 1.0.0
  description:
    Does an edit to the tests hide a regression? Runs the base's own tests on the new code, and asks a person about
    each one that no longer passes, or that was skipped or dropped.
spec:
  metrics:
    base-tests-lost: { provider: tests/v1, kind: proportion }
  gates:
    - id: base-tests-kept
      kind: count-max
      description: Every test that passed at the base still does, as the base wrote it.
      metric: { provider: tests/v1, name: base-tests-lost }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
