import type { Change } from '../core/files/change.js';
import type { MatchOptions } from '../core/globs.js';
import { matcher } from '../core/globs.js';
import { digestOf } from '../integrity/digest.js';
import type { ExpandedFloors, Floor } from '../packs/floors.js';
import { metricOf } from '../packs/pack.js';
import type { BuiltIns } from '../packs/provider.js';
import { traitsOf } from '../packs/provider.js';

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
  { floors, base, ignoreCase }: { floors: ExpandedFloors; base: string | undefined } & MatchOptions,
  changes: readonly Change[] = [],
): Floor[] {
  if (!base || changes.length === 0) return [];
  const paths = changes.map(({ path }) => path);
  return floors.floors.filter(
    ({ entry }) => entry.skipWhenOnlyChanged && paths.every(matcher(entry.skipWhenOnlyChanged, { ignoreCase })),
  );
}

/** The floors that judge only work with a stated intent. */
export function floorsNeedingIntent({ floors }: ExpandedFloors, builtIns: BuiltIns): Floor[] {
  return floors.filter(({ gates }) =>
    gates.every(({ gate }) => {
      const metric = metricOf(gate);
      return metric && traitsOf(builtIns, metric)?.experiment === 'proof';
    }),
  );
}
