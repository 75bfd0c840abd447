import { groupBy, sortedSet } from '../../core/order.js';
import { DEFAULT_SLICE } from '../../packs/draft.js';
import { isStatistical } from '../../packs/pack.js';
import type { ResolvedBinding } from '../../packs/resolve.js';
import type { Finding } from '../finding.js';
import { finding } from '../finding.js';

export interface SampleFacts {
  /** Every slice that the data has. */
  slices: string[];
  /** The providers that were given rows without ids. */
  withoutIds: string[];
}

/** The groups of slices whose names differ only in letter case or spacing. */
export const slicesAlike = (slices: readonly string[]): string[][] =>
  [
    ...groupBy(slices, (slice) =>
      slice
        .normalize('NFKC')
        .toLowerCase()
        .replace(/[\s_-]/g, ''),
    ).values(),
  ].filter(({ length }) => length > 1);

/** Data that no gate would see, and rows whose number proves nothing. */
export function sampleFindings({ binding, gates, floors, packs }: ResolvedBinding, sample: SampleFacts): Finding[] {
  const findings: Finding[] = [];
  const { slices } = binding.spec;
  const unsliced =
    slices.length === 1 && slices[0] === DEFAULT_SLICE && gates.every(({ gate }) => gate.scope.mode === 'all');
  const unlisted = unsliced ? [] : sample.slices.filter((slice) => !slices.includes(slice));
  if (unlisted.length > 0) findings.push(finding('slice-unlisted', unlisted));
  const listed = new Set((floors?.floors ?? []).flatMap((floor) => floor.slices));
  const alike = slicesAlike(sortedSet([...sample.slices, ...listed])).filter(
    (group) => !group.every((slice) => listed.has(slice)),
  );
  if (alike.length > 0 && gates.some(({ gate }) => gate.scope.mode !== 'all'))
    findings.push(finding('slices-alike', alike.flat()));

  const floorGates = [
    ...(floors?.floors ?? []).flatMap((floor) => floor.gates.map(({ gate }) => gate)),
    ...packs.flatMap(({ pack }) => pack.spec.gates.filter(({ floor }) => floor)),
  ];
  const unmet = floorGates.find(
    (gate) => (isStatistical(gate) || gate.kind === 'minimum-n') && sample.withoutIds.includes(gate.metric.provider),
  );
  if (unmet) findings.push(finding('rows-without-ids', unmet.id));
  return findings;
}
