apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:tests/proven
  version: 1.0.0
  description:
    Does new work prove itself? With an intent, a fix or feature needs a test that is red without it, the tests must
    notice faults put into changed lines, and no checker may be silenced.
spec:
  metrics:
    work-unproven: { provider: tests/v1, kind: proportion }
    probes-survived: { provider: tests/v1, kind: proportion }
    silencers-added: { provider: tests/v1, kind: proportion }
  gates:
    - id: fails-before
      kind: count-max
      description: Some test passes now, and does not on the base's source.
      metric: { provider: tests/v1, name: work-unproven }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
    - id: probes-noticed
      kind: count-max
      description: The tests notice each fault that was put into a changed line.
      metric: { provider: tests/v1, name: probes-survived }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
    - id: no-new-silencers
      kind: count-max
      description: The change adds no comment that silences a checker.
      metric: { provider: tests/v1, name: silencers-added }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: HOLD
