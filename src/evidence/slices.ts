import { groupBy } from '../core/order.js';
import { quoteSome } from '../core/text.js';
import type { EvidenceProvider, Gathered, Role } from './provider.js';
import { looseName } from './readers/cells.js';

/** The number of items in each slice of one side. */
export function sliceSizes(
  evidence: Gathered,
  providers: readonly EvidenceProvider[],
  role: Role,
): Map<string, number> {
  return new Map(providers.flatMap((provider) => [...(provider.sliceSizes?.(evidence, role) ?? [])]));
}

export function lookalikeWarnings(slices: readonly string[]): string[] {
  const groups = groupBy(slices, (slice) => looseName(slice.normalize('NFKC')));
  const alike = [...groups.values()].filter((group) => group.length > 1).flat();
  return alike.length > 0
    ? [`The slices ${quoteSome(alike)} differ only in letter case or punctuation. They are judged apart.`]
    : [];
}
