import type { Experiment } from './experiment.js';
import { measured } from './experiment.js';

/** The runner's settings in a manifest that does not parse cannot be kept on the test side. */
export const manifests: Experiment = async ({ sides }) =>
  measured({
    items: { 'manifest-unparsed': sides.unparsed.map(({ path, after }) => ({ name: path, version: after })) },
  });
