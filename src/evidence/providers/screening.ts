import { refuse } from '../../core/errors.js';
import { attestations, hasFields, isAttestation, proportions, rowProvider } from '../row-provider.js';

/** One of AIWG's providers. Its published digest serves as an identifier, so that existing bindings resolve. */
export const screeningProvider = rowProvider({
  id: 'decision.screening/v1',
  sourceDigest: 'sha256:737b20f3320b50c7118c01f561cebcc67f113c8cf12f23f4776984c6a3506288',
  since: 1,
  metrics: {
    'false-ready': { kind: 'proportion' },
    'false-support': { kind: 'proportion' },
    coverage: { kind: 'proportion' },
    accuracy: { kind: 'proportion' },
    calibration: { kind: 'evidence' },
  },
  accepts: (row) => hasFields(row, 'slice', 'metric', 'event') || isAttestation(row),
  compute(rows) {
    if (rows.some((row) => hasFields(row, 'metric', 'id')))
      refuse('evidence-invalid', 'A screening record has both "metric" and "id". Identify a sample with "item".');
    const samples = rows.filter((row) => hasFields(row, 'metric'));
    const { metrics, withoutId } = proportions(['false-ready', 'false-support', 'coverage', 'accuracy'], samples);
    const calibration = attestations(rows.filter((row) => !hasFields(row, 'metric')));
    return { metrics: { ...metrics, calibration }, withoutId };
  },
});
