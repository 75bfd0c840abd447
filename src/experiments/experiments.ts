import { baseTests } from './base-tests.js';
import { comparison } from './comparison.js';
import type { Experiment, Question } from './experiment.js';
import { failBefore } from './fail-before.js';
import { gamedTests } from './gamed-tests.js';
import { hiddenTests } from './hidden-tests.js';
import { isolation } from './isolation.js';
import { manifests } from './manifests.js';
import { newPackages } from './new-packages.js';
import { oldFailures } from './old-failures.js';
import { probes } from './probes.js';
import { promotedTests } from './promoted-tests.js';
import { silencers } from './silencers.js';
import { steadySource } from './steady-source.js';
import { STRENGTH_METRIC, testStrength } from './test-strength.js';

interface Entry {
  /** Earlier entries. It does not run if one of them was inconclusive, found what must be mended first, or never ran for that reason. */
  after: readonly string[];
  /** What counts its findings. It runs if a gate reads that. */
  metric?: string;
  /** What else must be true for it to run. */
  isAsked?(question: Question): boolean;
  /** Nothing follows it until its findings are mended or approved. */
  mustBeClean?: true;
  run: Experiment;
}

const restsOnTrees = ({ baselines, wanted }: Question): boolean =>
  baselines.length > 0 || Object.values(EXPERIMENTS).some(({ metric }) => metric && wanted.has(metric));

// Asking for a test would not help while the new ones cannot run.
const SOUND_TREES = ['isolation', 'base-tests', 'new-packages'];

/** In the order in which they run. */
export const EXPERIMENTS: Readonly<Record<string, Entry>> = {
  'steady-source': { after: [], isAsked: (question) => question.touched.length > 0, run: steadySource },
  'old-failures': { after: ['steady-source'], run: oldFailures },
  manifests: { after: [], isAsked: (question) => question.comparesWithBase, run: manifests },
  'new-packages': { after: [], isAsked: (question) => question.comparesWithBase, mustBeClean: true, run: newPackages },
  isolation: { after: ['old-failures'], isAsked: restsOnTrees, run: isolation },
  'base-tests': { after: ['isolation'], metric: 'base-tests-lost', run: baseTests },
  silencers: { after: SOUND_TREES, metric: 'silencers-added', run: silencers },
  'fail-before': { after: SOUND_TREES, metric: 'work-unproven', mustBeClean: true, run: failBefore },
  'promoted-tests': {
    after: ['isolation', 'base-tests'],
    metric: 'base-tests-lost',
    isAsked: (question) => question.promotedTests.length > 0,
    run: promotedTests,
  },
  'gamed-tests': { after: [...SOUND_TREES, 'fail-before'], metric: 'tests-gamed', run: gamedTests },
  comparison: { after: [...SOUND_TREES, 'fail-before'], metric: 'behaviour-changed', run: comparison },
  'test-strength': { after: SOUND_TREES, metric: STRENGTH_METRIC, run: testStrength },
  probes: { after: [...SOUND_TREES, 'fail-before'], metric: 'probes-survived', run: probes },
  'hidden-tests': { after: ['old-failures'], isAsked: (question) => !!question.hiddenTests, run: hiddenTests },
};
