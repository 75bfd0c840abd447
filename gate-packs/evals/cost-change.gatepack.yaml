apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/cost-change
  version: 1.0.0
  description: Did spending rise against a baseline? Compares the mean cost of the eval items that both runs have.
spec:
  parameters:
    maxCostIncreaseBps:
      type: value
      direction: lower-is-stricter
      default: 1000
      description: The largest rise to tolerate; 1000 is 10%.
  metrics:
    cost-increase: { provider: evals/v1, kind: scalar }
  gates:
    - id: cost-change
      kind: value-threshold
      description: The mean cost rose by no more than the tolerance.
      metric: { provider: evals/v1, name: cost-increase }
      threshold: { op: lte, param: maxCostIncreaseBps }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
