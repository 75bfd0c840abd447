import { addedSilencers } from '../change/silencers.js';
import type { Experiment } from './experiment.js';
import { measured } from './experiment.js';

export const silencers: Experiment = async ({ diffs }) =>
  measured({ items: { 'silencer-added': addedSilencers(diffs.source) } });
