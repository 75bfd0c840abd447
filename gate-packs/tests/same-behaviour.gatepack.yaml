apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:tests/same-behaviour
  version: 1.0.0
  description:
    Does the change alter behaviour that no test looks at? Makes the tests' calls, and calls near them, of the old and
    the new code, and holds on a difference that no proving test accounts for.
spec:
  metrics:
    behaviour-changed: { provider: tests/v1, kind: proportion }
  gates:
    - id: behaviour-kept
      kind: count-max
      description: No call gives another result, unless a test of the change shows that to be meant.
      metric: { provider: tests/v1, name: behaviour-changed }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
