apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:evals/latency-change
  version: 1.0.0
  description: Did latency rise against a baseline? Compares the p95 latency of calls, on the eval items that both runs have.
spec:
  parameters:
    maxLatencyIncreaseBps:
      type: value
      direction: lower-is-stricter
      default: 1000
      description: The largest rise to tolerate; 1000 is 10%.
  metrics:
    p95-latency-increase: { provider: evals/v1, kind: scalar }
  gates:
    - id: latency-change
      kind: value-threshold
      description: The p95 latency rose by no more than the tolerance.
      metric: { provider: evals/v1, name: p95-latency-increase }
      threshold: { op: lte, param: maxLatencyIncreaseBps }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
