import { finding } from '../verdict/finding.js';
import { slicesAlike } from '../verdict/rules/samples.js';
import type { EvidenceProvider, Gathered, Role } from './provider.js';

/** The number of items in each slice of one side. */
export function sliceSizes(
  evidence: Gathered,
  providers: readonly EvidenceProvider[],
  role: Role,
): Map<string, number> {
  return new Map(providers.flatMap((provider) => [...(provider.sliceSizes?.(evidence, role) ?? [])]));
}

export function lookalikeWarnings(slices: readonly string[]): string[] {
  const alike = slicesAlike(slices).flat();
  if (alike.length === 0) return [];
  const { message, remedy } = finding('slices-alike', alike);
  return [`${message} ${remedy}`];
}
