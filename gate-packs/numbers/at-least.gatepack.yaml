apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:numbers/at-least
  version: 1.0.0
  description: Is a throughput or another figure high enough? A number from any JSON file must be at least the limit.
spec:
  parameters:
    limit:
      type: value
      direction: higher-is-stricter
      description: The smallest value that passes, in its own unit.
  metrics:
    value: { provider: numbers/v1, kind: scalar }
  gates:
    - id: at-least
      kind: value-threshold
      description: The number is at least the limit.
      metric: { provider: numbers/v1, name: value }
      threshold: { op: gte, param: limit }
      scope: { mode: all }
      direction: higher-is-stricter
      onFail: HOLD
