apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:numbers/no-regression
  version: 1.0.0
  description:
    Did a bundle size, a benchmark time or a memory figure grow? A number from any JSON file is compared with its
    baseline.
spec:
  parameters:
    toleranceBps:
      type: value
      direction: lower-is-stricter
      default: 0
      description: How far it may move the wrong way; 500 is 5% of the baseline.
  metrics:
    worsening: { provider: numbers/v1, kind: scalar }
  gates:
    - id: no-worse
      kind: value-threshold
      description: The number is within the tolerance of its baseline.
      metric: { provider: numbers/v1, name: worsening }
      threshold: { op: lte, param: toleranceBps }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
