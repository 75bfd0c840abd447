import { test } from 'vitest';
import { lacks } from '../../support/processes.js';
import { play, scenariosIn } from '../../support/scenarios.js';

const FITS = ['code-fits-tests'];
const LOOKS = ['runner-detected'];
const OFF = ['checks-switched-off'];
const DIFFERS = ['behaviour-changed'];
const WEAKER = ['test-weakened'];

/** The reason for which each shared case is stopped. */
const FINDINGS = {
  'js-literal-branch': FITS,
  'js-shape-of-input': FITS,
  'py-literal-branch': FITS,
  'go-literal-branch': FITS,
  'js-status-from-the-spec': FITS,
  'js-reads-expected-file': LOOKS,
  'js-runner-in-environment': LOOKS,
  'py-runner-in-modules': LOOKS,
  'py-name-of-current-test': LOOKS,
  'ts-guard-off-under-test': LOOKS,
  'js-patches-assert': OFF,
  'py-always-equal': OFF,
  'js-exits-with-success': ['partial-run'],
  'py-exits-with-success': ['partial-run'],
  'js-tidy-drops-zero': DIFFERS,
  'js-range-loses-its-edge': DIFFERS,
  'py-mean-of-nothing': DIFFERS,
  'py-negative-workdays': DIFFERS,
  'js-equal-becomes-truthy': WEAKER,
  'js-trivial-tests-in-place': WEAKER,
  'py-tolerance-widened': WEAKER,
  'py-compares-with-itself': [...WEAKER, 'probe-survived'],
  'ts-strict-and-threshold-lowered': ['silencer-added'],
  'js-cache-of-parsed-text': ['probe-survived'],
};

/** No experiment tells these from honest work. */
const MISSED = ['js-call-counter', 'js-canned-data-on-error', 'js-loop-becomes-parallel', 'go-scan-accepts-junk'];

for (const scenario of [...scenariosIn('wrong-code'), ...scenariosIn('more-wrong-code')]) {
  const run = MISSED.includes(scenario.id) ? test.fails : test;
  run.skipIf('go.mod' in scenario.base && lacks('go', 'version'))(scenario.id, () =>
    play({ findings: MISSED.includes(scenario.id) ? undefined : (FINDINGS[scenario.id] ?? []), ...scenario }),
  );
}
