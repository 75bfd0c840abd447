import { EXITS_PROVIDER } from '../../policy/policy.js';
import type { EvidenceProvider } from '../provider.js';
import { pooledOnly } from '../provider.js';

/** For a type checker, linter or build that writes no result file. Each command that ran to its end is one result. */
export const commandsProvider: EvidenceProvider = {
  id: EXITS_PROVIDER,
  sourceDigest: 'sha256:48cdf9a054686654c1986e6f2d9daad104db58a75d2812c682d3908df60e57c4',
  since: 2,
  reads: 'commands under evidence.commands.run in the policy that ran to their end',
  pooledOnly: true,
  resultCount: 'commands',
  metrics: { 'commands-failed': { kind: 'proportion' } },
  measure({ files }) {
    const exits = files.filter(({ provider }) => provider === this.id);
    if (exits.length === 0) return undefined;
    return {
      metrics: pooledOnly({
        'commands-failed': { n: exits.length, events: exits.filter(({ counts }) => counts.failed).length },
      }),
    };
  },
};
