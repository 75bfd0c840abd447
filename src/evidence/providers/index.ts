import type { EvidenceProvider } from '../provider.js';
import { attestationsProvider } from './attestations.js';
import { commandsProvider } from './commands.js';
import { coverageProvider } from './coverage.js';
import { evalsProvider } from './evals.js';
import { findingsProvider } from './findings.js';
import { heldoutProvider } from './heldout.js';
import { mutationProvider } from './mutation.js';
import { numbersProvider } from './numbers.js';
import { pairedProvider } from './paired.js';
import { proportionProvider } from './proportion.js';
import { scalarProvider } from './scalar.js';
import { screeningProvider } from './screening.js';
import { testsProvider } from './tests.js';

/** Every built-in provider. */
export const PROVIDERS: readonly EvidenceProvider[] = [
  testsProvider,
  coverageProvider,
  findingsProvider,
  evalsProvider,
  commandsProvider,
  mutationProvider,
  numbersProvider,
  heldoutProvider,
  proportionProvider,
  pairedProvider,
  scalarProvider,
  attestationsProvider,
  screeningProvider,
];
