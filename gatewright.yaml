workspaceId: gatewright
gates:
  floors:
    - use: core:tests/passing
    - use: core:findings/clean
    - use: core:coverage/lines
protect: [biome.json, vitest.config.mjs, fixtures/statistics, fixtures/formats, conformance]
evidence:
  tests: { files: [reports/junit.xml] }
  coverage: { files: [reports/coverage/lcov.info] }
  findings: { files: [reports/lint.sarif] }
