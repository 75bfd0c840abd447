# Gatewright reads this file from the default branch, so an edit takes effect once it is merged.
workspaceId: gatewright
gates:
  floors: # Every evaluation must meet these. A caller can only tighten them.
    - use: core:tests/passing # The tests pass.
    - use: core:tests/base-tests # The base's own tests still pass on the new code.
    - use: core:tests/proven # New code comes with tests that show it.
    - use: core:tests/same-behaviour # Old and new code agree, wherever no test says that they should not.
    - use: core:tests/not-gamed # The source does not just fit its tests.
    - use: core:tests/strength # Edited tests notice what they noticed before.

# Agents name a command; they never write a command line.
commands:
  build:
    argv: [node, scripts/build.mjs]
  vitest:
    argv:
      - npx
      - --no
      - --
      - vitest
      - run
      - --reporter=default
      - --reporter=junit
      - --outputFile.junit=reports/junit.xml
      - --project
      - quick
    outputs: [reports/junit.xml]

# The server runs these itself. testFiles is the test side: tests, their helpers and the runner's settings.
evidence:
  tests:
    run: [vitest]
    prepare: [build]
    testFiles:
      - "**/test/**"
      - "**/tests/**"
      - "**/__{tests,mocks,snapshots}__/**"
      - "**/*.{test,spec,mock,mocks,fixture,fixtures,cases}.*"
      - "**/{setupTests,test{-,_,}{util,utils,helper,helpers,Utils,Helpers,setup}}.*"
      - "**/package.json"
      - "**/.npmrc"
      - "**/vitest*.config.*"
      - "**/vitest.{config,workspace,projects,setup}.*"
      - "**/vite.config.*"
      - fixtures/**

provenance: executed

# Tests need no protection. List here what no test guards, such as graders and gold labels.
protect: [biome.json, conformance, fixtures/statistics, "fixtures/formats/{v1,v1-golden,v1-experiments,v1-confined}"]

# What a run leaves behind. It is no part of a change.
audit:
  allow: ["**/node_modules/.{cache,vite,vite-temp}"]
