import { dig, own } from '../core/json.js';
import { worst } from '../core/outcome.js';
import type { FloorEntry, ProjectFloors } from '../packs/floors.js';
import { resolveProjectFloors } from '../packs/floors.js';
import type { Policy } from './policy.js';

/** AIWG's own settings, whose `gates` section has floors and ceilings too. */
export const AIWG_CONFIG = '.aiwg/aiwg.config';

/** Undefined if it sets none. Its providers are left out, since only the policy may allow code to run. */
export function aiwgGatesIn(config: unknown): ProjectFloors | undefined {
  const { floors = [], ceilings = {} } = resolveProjectFloors({ gates: dig(config, 'gates') ?? {} });
  return floors.length + Object.keys(ceilings).length > 0 ? { floors, ceilings } : undefined;
}

const packNameOf = ({ use, packRef, pack }: FloorEntry) =>
  (use ?? packRef?.id ?? pack?.metadata.id ?? '').split(/[:/]/).at(-1);

/** The policy with more floors, and the stricter of each ceiling. A pack that both have is a floor twice, under a name. */
export function withMoreGates(policy: Policy, more: ProjectFloors): Policy {
  const { floors = [], ceilings = {} } = policy.gates ?? {};
  const ceilingOf = (study: string) =>
    worst([ceilings, more.ceilings].map((some) => own(some, study) ?? own(some, '*') ?? 'PROMOTE'));
  const added = (more.floors ?? []).map((entry, at) =>
    floors.some((other) => packNameOf(other) === packNameOf(entry)) ? { name: `aiwg-${at + 1}`, ...entry } : entry,
  );
  return {
    ...policy,
    gates: {
      ...policy.gates,
      floors: [...floors, ...added],
      ceilings: Object.fromEntries(
        Object.keys({ ...ceilings, ...more.ceilings }).map((study) => [study, ceilingOf(study)]),
      ),
    },
  };
}
