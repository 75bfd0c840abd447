import { refuse } from '../core/errors.js';
import { own } from '../core/json.js';
import { sortedSet } from '../core/order.js';
import type { Outcome } from '../core/outcome.js';
import { quote, quoteSome } from '../core/text.js';
import { type GateBinding, parseGateBinding } from './binding.js';
import { type Catalog, type ComposedPack, findPack } from './compose.js';
import { ceilingFor, type ExpandedFloors, membersOf, type SliceGroups } from './floors.js';
import { defaultsOf, type ParameterValues } from './gate-numbers.js';
import { isPackOfFloor } from './named-pack.js';
import { API_VERSION, isStatistical } from './pack.js';
import { metricsReadBy, withPackId } from './resolve.js';

export const DEFAULT_SLICE = 'default';

/** What a caller chooses. The rest of a binding is derived. */
export interface Draft {
  id?: string | undefined;
  packs?: readonly string[] | undefined;
  parameters?: ParameterValues | undefined;
  slices?: readonly string[] | undefined;
  ceiling?: Outcome | undefined;
  goldDigest?: string | undefined;
}

/** Gives each parameter its full name. A short name must belong to one pack only. */
export function withFullNames(given: ParameterValues, packs: readonly ComposedPack[]): Record<string, number> {
  const declared = packs.flatMap(({ pin, pack }) =>
    Object.keys(pack.spec.parameters ?? {}).map((name) => ({ name, packId: pin.id, full: `${pin.id}.${name}` })),
  );
  const named: Record<string, number> = {};
  for (const [name, value] of Object.entries(given)) {
    const [floor = '', parameter] = name.split('.');
    const [match, ...others] = declared.filter(
      (entry) =>
        [entry.name, entry.full].includes(name) || (entry.name === parameter && isPackOfFloor(entry.packId, floor)),
    );
    if (!match) {
      const known =
        declared.length > 0
          ? `They have ${quoteSome(sortedSet(declared.map((entry) => entry.name)), 12)}.`
          : 'They have none.';
      return refuse('parameter-unknown', `These packs have no parameter ${quote(name)}. ${known}`);
    }
    if (others.length > 0)
      refuse(
        'parameter-ambiguous',
        `${quote(name)} could be ${[match, ...others].map(({ full }) => full).join(' or ')}. Give the full name.`,
      );
    if (own(named, match.full) !== undefined) refuse('parameter-ambiguous', `${match.full} is given twice.`);
    named[match.full] = value;
  }
  return named;
}

/** The value that each parameter has unless the caller sets it: the floor's, else the pack's default. */
export function presetParameters(
  packs: readonly ComposedPack[],
  floors: ExpandedFloors | undefined,
): Record<string, number> {
  const values = packs.map(({ pin, pack }) => {
    const floor = floors?.floors.find((candidate) => candidate.pack.pin.id === pin.id);
    return withPackId(pin.id, floor?.values ?? defaultsOf(pack));
  });
  return Object.assign({}, ...values);
}

/** Completes a draft into a whole binding, with the floor packs added. */
export function draftBinding(draft: Draft, catalog: Catalog, floors: ExpandedFloors, now: string): GateBinding {
  const named = [
    ...(draft.packs ?? []).map((name) => findPack(catalog, name)),
    ...floors.floors.map((floor) => floor.pack),
  ];
  const packs = [...new Map(named.map((pack) => [pack.pin.id, pack])).values()];
  const sliceGroups: SliceGroups = Object.assign({}, ...floors.floors.map(({ entry }) => entry.sliceGroups));
  const slices = sortedSet([
    ...(draft.slices ?? []),
    ...floors.floors.flatMap((floor) => floor.slices),
    ...packs.flatMap((pack) => membersOf(pack.requiredSlices, sliceGroups)),
    ...Object.values(sliceGroups).flat(),
  ]);
  const compared = packs.flatMap(({ pack }) =>
    pack.spec.gates.filter(isStatistical).flatMap((gate) => gate.statistic.vs ?? []),
  );
  const id = draft.id ?? 'change';
  return parseGateBinding({
    apiVersion: API_VERSION,
    kind: 'GateBinding',
    metadata: { id, version: '1.0.0', description: 'Completed by Gatewright from a draft.' },
    spec: {
      packs: packs.map((pack) => pack.pin),
      parameters: { ...presetParameters(packs, floors), ...withFullNames(draft.parameters ?? {}, packs) },
      slices: slices.length > 0 ? slices : [DEFAULT_SLICE],
      ...(Object.keys(sliceGroups).length > 0 && { sliceGroups }),
      // A pinned baseline needs a pin that a draft cannot supply, so a gate that names one needs a whole binding.
      references: sortedSet(compared)
        .filter((name) => name === 'always-review' || name === 'always-predict')
        .map((name) => ({ name, kind: name })),
      metricProviders: sortedSet(metricsReadBy(packs).keys())
        .flatMap((name) => catalog.providers.get(name) ?? [])
        .map(({ id, version, sourceDigest, codeDigest }) => ({
          id,
          version,
          sourceDigest,
          ...(codeDigest && { codeDigest }),
        })),
      ceiling: draft.ceiling ?? ceilingFor(floors, id),
      registeredAt: now,
      frozenAt: now,
      ...(draft.goldDigest && { goldDigest: draft.goldDigest }),
    },
  });
}
