import type { Experiment } from './experiment.js';
import { measured } from './experiment.js';

/** Tests show nothing of a dependency that they did not have, and a manifest that does not parse has no test side. */
export const manifests: Experiment = async ({ sides, uninstalled }) =>
  measured({
    items: {
      'manifest-unparsed': sides.unparsed.map(({ path, after }) => ({ name: path, version: after })),
      'dependency-not-installed': [...uninstalled],
    },
  });
