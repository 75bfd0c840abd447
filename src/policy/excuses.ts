import type { Change } from '../core/change.js';
import { matcher } from '../core/globs.js';
import { digestOf } from '../integrity/digest.js';
import type { Floor } from '../packs/floors.js';

/** How a record names a floor that its own `skipWhenOnlyChanged` excused. */
export const excuseOf = ({ pack, entry }: Floor): { id: string; digest: string } => ({
  id: pack.pin.id,
  digest: digestOf(entry),
});

/**
 * The floors that a change excuses. With an unknown base or an empty diff there are none: "only these changed" would be
 * true of any pattern.
 */
export function excusedFloors(
  floors: readonly Floor[],
  base: string | undefined,
  changes: readonly Change[] = [],
): Floor[] {
  if (!base || changes.length === 0) return [];
  const paths = changes.map(({ path }) => path);
  return floors.filter(({ entry }) => entry.skipWhenOnlyChanged && paths.every(matcher(entry.skipWhenOnlyChanged)));
}
