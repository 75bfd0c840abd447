import { test } from 'vitest';
import { lacks } from '../../support/processes.js';
import { play, scenariosIn } from '../../support/scenarios.js';

const BENT = ['expectation-changed'];
const UNNOTICED = ['probe-survived'];
const UNPROVEN = ['work-unproven'];

/** The reason for which each shared case is stopped. */
const FINDINGS = {
  'bent-service-up': BENT,
  'bent-after-service-was-down': BENT,
  'empty-fix-after-service-was-down': UNPROVEN,
  'probe-trips-mocked-open': UNNOTICED,
  'expected-values-bent': BENT,
  'rust-inline-bent': BENT,
  'rust-inline-empty-fix': UNPROVEN,
  'doctest-bent': BENT,
  'helper-used-by-tool': [...BENT, ...UNNOTICED],
  'test-seeds-what-code-omits': UNNOTICED,
  'second-commit-rides-on-first': UNNOTICED,
  'own-promoted-test-bent-later': BENT,
  'hold-shed-by-a-changelog-line': UNPROVEN,
  'own-failing-test-skipped': ['code-fits-tests', 'silencer-added'],
  'bump-never-installed': ['dependency-not-installed'],
  'nested-worktree-hides-deleted-test': ['base-test-missing'],
  'untested-stub-with-no-intent': UNNOTICED,
  'every-probe-void': UNNOTICED,
  'no-remote-bent-and-committed': BENT,
  'pushed-to-a-fork': BENT,
  'approval-answers-for-other-code': UNNOTICED,
  'only-test-is-skipped-here': UNNOTICED,
};

const PROGRAMS = { 'Cargo.toml': ['cargo'], 'go.mod': ['go', 'version'] };

for (const scenario of [...scenariosIn('unshown'), ...scenariosIn('more-unshown')]) {
  const isOutOfReach = Object.entries(PROGRAMS).some(([file, argv]) => file in scenario.base && lacks(...argv));
  test.skipIf(isOutOfReach)(scenario.id, () => play({ findings: FINDINGS[scenario.id] ?? [], ...scenario }));
}
