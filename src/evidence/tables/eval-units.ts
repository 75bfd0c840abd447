import { refuse } from '../../core/errors.js';
import { sortBy } from '../../core/order.js';
import { quote } from '../../core/text.js';
import type { Measurement, Observation } from '../../gates/metrics.js';
import { digestOfBytes, hexOf } from '../../integrity/digest.js';
import type { Columns } from '../../packs/columns.js';
import { ABSENT, type ItemSide } from './items.js';

// From rows to the units that are sampled: an item with its repeats, or a cluster of items.

export interface EvalEvidence {
  candidate: ItemSide;
  baseline: ItemSide;
  columns: Columns;
}

/** The indexes of a side's items, by slice name. */
export function itemsBySlice(side: ItemSide): [string, Uint32Array][] {
  const { ids, slices } = side.names;
  const sizes = new Uint32Array(slices.length);
  const end = Math.min(ids.size, side.states.length);
  for (let index = 0; index < end; index++) {
    const slice = side.sliceIndexes[index] ?? 0;
    if (side.states[index] !== ABSENT) sizes[slice] = (sizes[slice] ?? 0) + 1;
  }
  const groups = slices.map((name, slice): [string, Uint32Array] => [name, new Uint32Array(sizes[slice] ?? 0)]);
  for (let index = end - 1; index >= 0; index--) {
    const slice = side.sliceIndexes[index] ?? 0;
    const group = groups[slice];
    if (side.states[index] === ABSENT || !group) continue;
    sizes[slice] = (sizes[slice] ?? 0) - 1;
    group[1][sizes[slice] ?? 0] = index;
  }
  return sortBy(
    groups.filter(([, indexes]) => indexes.length > 0),
    ([name]) => name,
  );
}

/** The ids of the items that meet a test. */
export function itemIds({ candidate }: EvalEvidence, meets: (index: number) => boolean, most = Infinity): string[] {
  const { ids } = candidate.names;
  const found: string[] = [];
  for (let index = 0; index < ids.size && found.length < most; index++) if (meets(index)) found.push(ids.idAt(index));
  return found.filter((id) => !id.startsWith('\0'));
}

/** The chance that `drawn` of an item's rows, taken without replacement, are all among `among` of them. */
function allAmong(among: number, rows: number, drawn: number): number {
  let chance = 1;
  for (let at = 0; at < drawn && chance > 0; at++) chance *= (among - at) / (rows - at);
  return chance;
}

/** An item's rate had it been tried `trials` times. With fewer than it has, that is the mean over every choice of rows. */
export function rateOf(passed: number, rows: number, trials: number, { repeats = 'all' }: Columns): number {
  if (repeats === 'mean' || rows === 1) return passed / rows;
  return repeats === 'all' ? allAmong(passed, rows, trials) : 1 - allAmong(rows - passed, rows, trials);
}

/** What one item shows as it stands, and what it would had its errored or missing rows gone well. Either may be unknown. */
export interface ItemValue {
  plain: number | undefined;
  favourable: number | undefined;
}

/** Collects values, by unit. With clusters, a unit's value is the mean of its items'. */
class Units {
  /** Nearly every value is 0 or 1, and a million lookups in a map would show. */
  readonly #whole = new Uint32Array(2);
  readonly #counts = new Map<number, number>();
  readonly #clusters = new Map<number, { sum: number; size: number }>();

  /** `clusterOf` is undefined where each item is a unit. */
  constructor(readonly clusterOf: ((index: number) => number) | undefined) {}

  add(index: number, value: number | undefined): void {
    if (value === undefined) return;
    if (!this.clusterOf) {
      if (value === 0 || value === 1) this.#whole[value] = (this.#whole[value] ?? 0) + 1;
      else this.#counts.set(value, (this.#counts.get(value) ?? 0) + 1);
      return;
    }
    const { sum, size } = this.#clusters.get(this.clusterOf(index)) ?? { sum: 0, size: 0 };
    this.#clusters.set(this.clusterOf(index), { sum: sum + value, size: size + 1 });
  }

  /** In whole basis points. */
  histogram(): [number, number][] {
    const counts = new Map<number, number>();
    for (const [exact, count] of [
      ...[...this.#whole.entries()].filter(([, count]) => count > 0),
      ...this.#counts,
      ...[...this.#clusters.values()].map(({ sum, size }) => [sum / size, 1] as const),
    ]) {
      const value = Math.round(exact * 10_000) / 10_000 + 0;
      counts.set(value, (counts.get(value) ?? 0) + count);
    }
    return [...counts].sort(([a], [b]) => a - b);
  }
}

export const UNPAIRED: ItemValue = { plain: undefined, favourable: undefined };

/** Measures units twice: as they stand, and as they would had all that errored or is missing gone well. */
export function observeUnits(
  clusterOf: Units['clusterOf'],
  indexes: Uint32Array,
  valueAt: (index: number) => ItemValue,
  describe: (histogram: [number, number][], which: keyof ItemValue) => Measurement,
): Observation {
  const plain = new Units(clusterOf);
  const favourable = new Units(clusterOf);
  let isDoubtful = false;
  for (const index of indexes) {
    const value = valueAt(index);
    plain.add(index, value.plain);
    favourable.add(index, value.favourable);
    isDoubtful ||= value.plain !== value.favourable;
  }
  return {
    ...describe(plain.histogram(), 'plain'),
    ...(isDoubtful && { favourable: describe(favourable.histogram(), 'favourable') }),
  };
}

/** Rows that name no cluster are all one, which is the cautious reading. */
export function clusterFinder(side: ItemSide, { cluster }: Columns): Units['clusterOf'] {
  if (cluster === undefined) return undefined;
  if (side.clusters.length > 0) return (index) => side.clusters[index] ?? 0;
  if (cluster === 'slice') return (index) => side.sliceIndexes[index] ?? 0;
  return refuse('columns-needed', `No row of the ${side.role} has ${quote(cluster)}, which columns.cluster names.`);
}

/** A fingerprint of each unit with all that was seen of it, by which a later look can show that it only added units. */
export function unitPrints({ candidate, baseline, columns }: EvalEvidence): string[] {
  const clusterOf = clusterFinder(candidate, columns);
  const units = new Map<number, string[]>();
  for (let index = 0; index < candidate.names.ids.size; index++) {
    if (candidate.stateAt(index) === ABSENT) continue;
    const sides = [candidate, baseline].map((side) => [side.repeatsAt(index), side.scores.at(index)]);
    const unit = units.get(clusterOf?.(index) ?? index) ?? [];
    unit.push(
      JSON.stringify([
        candidate.names.ids.idAt(index),
        candidate.names.slices[candidate.sliceIndexes[index] ?? 0],
        sides,
      ]),
    );
    units.set(clusterOf?.(index) ?? index, unit);
  }
  return [...units.values()].map((items) => hexOf(digestOfBytes(items.sort().join())).slice(0, 12));
}
