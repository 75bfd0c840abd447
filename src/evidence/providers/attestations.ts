import { attestations, isAttestation, rowProvider } from '../row-provider.js';

/** One of AIWG's providers. Its published digest serves as an identifier, so that existing bindings resolve. */
export const attestationsProvider = rowProvider({
  id: 'test.evidence/v1',
  sourceDigest: 'sha256:4c8b2c0ba53d60f6a53ce97d7a3a8909a9df6295a01e0f07d51eed6a9d704271',
  since: 1,
  metrics: {
    attestations: { kind: 'evidence' },
  },
  accepts: isAttestation,
  compute: (rows) => ({ metrics: { attestations: attestations(rows) }, withoutId: 0 }),
});
