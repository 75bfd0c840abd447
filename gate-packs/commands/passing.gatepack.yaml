apiVersion: gates.aiwg.io/v1alpha1
kind: GatePack
metadata:
  id: core:commands/passing
  version: 1.0.0
  description:
    Does the type checker, linter or build succeed? Each command under evidence.commands.run must exit as the policy
    accepts. It needs no result file.
spec:
  metrics:
    commands-failed: { provider: commands/v1, kind: proportion }
  gates:
    - id: commands-passing
      kind: count-max
      description: Each command exited with an accepted code.
      metric: { provider: commands/v1, name: commands-failed }
      threshold: { op: lte, value: 0 }
      scope: { mode: all }
      direction: lower-is-stricter
      onFail: ROLLBACK
