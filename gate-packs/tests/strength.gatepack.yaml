apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:tests/strength
  version: 1.0.0
  description:
    Are edited tests as strong as before? Puts faults into the code under them. Those that the base's tests notice,
    the change's tests must notice too.
spec:
  metrics:
    tests-weakened: { provider: tests/v1, kind: proportion }
  gates:
    - id: tests-as-strong
      kind: count-max
      description: The tests notice each fault that the base's tests notice.
      metric: { provider: tests/v1, name: tests-weakened }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
