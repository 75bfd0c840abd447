apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:coverage/lines
  version: 1.0.0
  description: Is enough of the whole project covered? Total line coverage from LCOV or Cobertura.
spec:
  parameters:
    minLineCoverageBps:
      type: bps
      direction: higher-is-stricter
      default: 8000
      description: The least share of executable lines that ran.
  metrics:
    line-coverage:
      provider: coverage/v1
      kind: scalar
  gates:
    - id: line-coverage
      kind: value-threshold
      description: Line coverage reaches the minimum.
      metric: { provider: coverage/v1, name: line-coverage }
      threshold: { op: gte, param: minLineCoverageBps }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
