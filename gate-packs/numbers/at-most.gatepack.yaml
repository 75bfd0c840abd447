apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:numbers/at-most
  version: 1.0.0
  description:
    Is a bundle size, a benchmark time or a memory figure within its budget? A number from any JSON file must be at
    most the limit.
spec:
  parameters:
    limit:
      type: value
      direction: lower-is-stricter
      description: The largest value that passes, in its own unit.
  metrics:
    value: { provider: numbers/v1, kind: scalar }
  gates:
    - id: at-most
      kind: value-threshold
      description: The number is at most the limit.
      metric: { provider: numbers/v1, name: value }
      threshold: { op: lte, param: limit }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
