apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:coverage/no-drop
  version: 1.0.0
  description: Did total coverage fall? A ratchet against the base's own run, or a pinned report.
spec:
  parameters:
    maxCoverageDropBps:
      type: bps
      direction: lower-is-stricter
      default: 0
      description: How far it may fall; 50 is half a point.
  metrics:
    line-coverage-drop: { provider: coverage/v1, kind: scalar }
  gates:
    - id: coverage-kept
      kind: value-threshold
      description: Line coverage is no lower than the base's.
      metric: { provider: coverage/v1, name: line-coverage-drop }
      threshold: { op: lte, param: maxCoverageDropBps }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
