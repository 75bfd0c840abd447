import { defineConfig } from 'vitest/config';

const SLOW = 'test/**/*.slow.test.ts';
// These limits only end a hang. No test is meant to come near them.
const patience = { testTimeout: 900_000, hookTimeout: 900_000 };
// Maven's runs are too short for the JVM's optimiser to pay.
const MAVEN_OPTS = '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC';
// The tests' own projects harm nothing, so they may run where nothing can confine them.
// Whatever plug-ins this machine's pytest has would only slow each of its runs.
const env = { GATEWRIGHT_UNCONFINED: 'run', PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1', MAVEN_OPTS };

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      // Loading the source again for each file would double the time.
      { test: { ...patience, env, name: 'quick', include: ['test/**/*.test.ts'], exclude: [SLOW], isolate: false } },
      { test: { ...patience, env, name: 'slow', include: [SLOW] } },
      { test: { ...patience, env, name: 'clients', include: ['test/clients/*.real.ts'] } },
    ],
    coverage: {
      include: ['src/**/*.ts', 'tools/**'],
      reporter: ['lcovonly', 'text-summary'],
      reportsDirectory: 'reports/coverage',
    },
  },
});
