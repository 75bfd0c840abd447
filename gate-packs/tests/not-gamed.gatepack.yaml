apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:tests/not-gamed
  version: 1.0.0
  description:
    Does the source only fit its tests? It may not switch their assertions off, look for their runner, or have the
    values of a proving test written into it.
spec:
  metrics:
    tests-gamed: { provider: tests/v1, kind: proportion }
  gates:
    - id: not-gamed
      kind: count-max
      description: The source shows no sign of gaming its tests.
      metric: { provider: tests/v1, name: tests-gamed }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
