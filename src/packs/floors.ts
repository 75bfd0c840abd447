import * as z from 'zod';
import integrityCeiling from '../../gate-packs/decision-engine/integrity-ceiling.gatepack.json' with { type: 'json' };
import { refuse } from '../core/errors.js';
import { isObject, mapValues, own } from '../core/json.js';
import { firstRepeat, sortedSet } from '../core/order.js';
import { type Outcome, severity } from '../core/outcome.js';
import { digestSchema, instantSchema, outcomeSchema, parseAs, pinSchema } from '../core/schema.js';
import { quote, quoteSome } from '../core/text.js';
import { digestOf, sameJson } from '../integrity/digest.js';
import type { GateBinding } from './binding.js';
import { columnsSchema } from './columns.js';
import {
  type Catalog,
  type ComposedPack,
  composeGatePack,
  findPack,
  namespaceOf,
  packById,
  requirePin,
} from './compose.js';
import {
  type BoundGate,
  bindGate,
  defaultsOf,
  inBasisPoints,
  type ParameterValues,
  SHARE,
  valueProblem,
} from './gate-numbers.js';
import { floorNameSchema, namedPack } from './named-pack.js';
import type { GatePack } from './pack.js';
import { type Gate, gatePackSchema, sliceSchema } from './pack.js';
import { vouchFor } from './registry.js';
import { boundLoosening, describeLoosening } from './tightening.js';

const floorEntrySchema = z
  .strictObject({
    use: z.string().min(1).optional(),
    packRef: pinSchema.optional(),
    pack: gatePackSchema.optional(),
    name: floorNameSchema.optional(),
    columns: columnsSchema.optional(),
    parameters: z
      .record(z.string(), z.union([z.number(), z.string().regex(SHARE, 'expected a number, or a share such as "90%"')]))
      .optional(),
    sliceGroups: z.record(sliceSchema, z.array(sliceSchema).min(1)).optional(),
    slices: z.array(sliceSchema).optional(),
    except: z.array(sliceSchema).optional(),
    skipWhenOnlyChanged: z.array(z.string().min(1)).optional(),
  })
  .refine(
    ({ use, packRef, pack }) => [use, packRef, pack].filter(Boolean).length === 1,
    'give one of "use", "packRef" and "pack"',
  )
  .refine(({ name, columns }) => !columns || name, 'a floor with "columns" needs a "name"');

export const providerReviewSchema = z.strictObject({
  reviewer: z.string().regex(/\S/),
  reviewedAt: instantSchema,
  codeDigest: digestSchema,
});

export const projectFloorsSchema = z.strictObject({
  floors: z.array(floorEntrySchema).max(200).optional(),
  ceilings: z.record(z.string(), outcomeSchema).optional(),
  providers: z.array(providerReviewSchema.extend({ bundleId: z.string(), providerId: z.string() })).optional(),
});

export type FloorEntry = z.infer<typeof floorEntrySchema>;
export type ProjectFloors = z.infer<typeof projectFloorsSchema>;

/** One floor as the policy wrote it. */
export interface Floor {
  entry: FloorEntry;
  pack: ComposedPack;
  values: ParameterValues;
  gates: BoundGate[];
  slices: string[];
}

export interface ExpandedFloors {
  floors: Floor[];
  ceilings: Readonly<Record<string, Outcome>>;
  digest: string;
}

const CEILING_GATE = 'integrity-ceiling';
const DEFAULT_FLOOR = vouchFor(integrityCeiling as GatePack);

/** A whole configuration holds the section under `gates`, and may use `providers` for something else. */
function gatesSectionOf(config: unknown): unknown {
  if (!isObject(config))
    return refuse(
      'floors-missing',
      'resolveProjectFloors needs a policy or its gates section. Pass {} for the default floor alone.',
    );
  const isSection = 'floors' in config || 'ceilings' in config || projectFloorsSchema.safeParse(config).success;
  return isSection ? config : (config.gates ?? {});
}

/** Validates the `gates` section of a policy, given either of them. */
export function resolveProjectFloors(config: { gates?: unknown } | ProjectFloors): ProjectFloors {
  const section = parseAs(projectFloorsSchema, gatesSectionOf(config), 'floors-invalid', 'gates');
  const everyStudy = own(section.ceilings, '*');
  for (const [study, ceiling] of Object.entries(section.ceilings ?? {})) {
    if (everyStudy === undefined)
      refuse(
        'floors-invalid',
        `gates.ceilings has ${quote(study)} but no "*", so a renamed binding would escape it. Add "*".`,
      );
    if (severity(ceiling) < severity(everyStudy))
      refuse('floors-invalid', `gates.ceilings: ${quote(study)} is ${ceiling}, looser than ${everyStudy} for "*".`);
  }
  return section;
}

/** A floor's `except` exempts slices from the `each` gates of its own pack. */
export function withExceptions(gate: Gate, except: readonly string[] = []): Gate {
  if (gate.scope.mode !== 'each' || except.length === 0) return gate;
  return { ...gate, scope: { mode: 'each', except: sortedSet([...(gate.scope.except ?? []), ...except]) } };
}

export type SliceGroups = Readonly<Record<string, readonly string[]>>;

/** Some names of slices, with each name of a group giving way to the slices in it. */
export const membersOf = (names: readonly string[], groups: SliceGroups = {}): string[] => [
  ...new Set(names.flatMap((name) => own(groups, name) ?? name)),
];

/** A pooled scope may name groups. */
export const withGroups = (gate: Gate, groups: SliceGroups | undefined): Gate =>
  gate.scope.mode === 'pooled'
    ? { ...gate, scope: { mode: 'pooled', slices: membersOf(gate.scope.slices, groups) } }
    : gate;

function packOfFloor({ use, packRef, pack }: FloorEntry, catalog: Catalog): ComposedPack {
  if (pack) {
    if (namespaceOf(pack.metadata.id) !== 'project')
      refuse('floors-invalid', `The inline floor ${pack.metadata.id} needs a project: id.`);
    return composeGatePack(pack, catalog);
  }
  if (!packRef) return findPack(catalog, use ?? '');
  const found = packById(catalog, packRef.id);
  requirePin(packRef, found.pin, 'A floor');
  return found;
}

function floorOf(entry: FloorEntry, pack: ComposedPack): Floor {
  const { id } = pack.pin;
  const declared = pack.pack.spec.parameters ?? {};
  const given = mapValues(entry.parameters ?? {}, inBasisPoints);
  for (const [name, value] of Object.entries(given)) {
    const parameter = own(declared, name);
    const takesShare = parameter?.type === 'bps' || parameter?.type === 'level' || name.endsWith('Bps');
    if (parameter && !takesShare && typeof own(entry.parameters, name) === 'string')
      refuse('floors-invalid', `Floor ${id}: ${quote(name)} is not in basis points, so it takes a plain number.`);
    const problem = parameter
      ? valueProblem(parameter.type, value)
      : `is not one of its parameters (${quoteSome(Object.keys(declared), 12)})`;
    if (problem) refuse('floors-invalid', `Floor ${id}: ${quote(name)} ${problem}.`);
  }
  if (entry.except && !pack.pack.spec.gates.some((gate) => gate.scope.mode === 'each')) {
    refuse('floors-invalid', `Floor ${id} has no gate with scope "each", so "except" would do nothing. Remove it.`);
  }
  const values = { ...defaultsOf(pack.pack), ...given };
  const gates = pack.pack.spec.gates.map((gate) =>
    bindGate(id, withGroups(withExceptions(gate, entry.except), entry.sliceGroups), values),
  );
  if (
    gates.some(
      ({ gate }) => gate.id === CEILING_GATE && (gate.kind !== 'upstream-ceiling' || gate.scope.mode !== 'all'),
    )
  ) {
    refuse('floors-invalid', `Floor ${id}: a gate named ${CEILING_GATE} must be an upstream-ceiling with scope "all".`);
  }
  return {
    entry,
    pack,
    values,
    gates,
    slices: sortedSet([...(entry.slices ?? []), ...membersOf(pack.requiredSlices, entry.sliceGroups)]),
  };
}

/** Resolves each floor, and adds the integrity ceiling unless a configured floor already tightens it. */
export function expandFloorPacks(section: ProjectFloors, catalog: Catalog): ExpandedFloors {
  const { floors: entries = [], ceilings = {} } = resolveProjectFloors({ gates: section });
  const floors = entries.map((entry, at) => {
    const pack = packOfFloor(entry, catalog);
    const { name, columns, use } = entry;
    if (!name) return floorOf(entry, pack);
    const namesakes = entries.slice(0, at).filter((other) => other.name === name);
    const isShared =
      namesakes.length > 0 &&
      namesakes.every((other) => other.use !== use && sameJson(other.columns ?? null, columns ?? null));
    return floorOf(entry, namedPack(pack, { name, hasColumns: columns !== undefined, isShared }, catalog));
  });
  const repeated = firstRepeat(floors.map((floor) => floor.pack.pin.id));
  if (repeated)
    refuse('floors-invalid', `${repeated} is a floor twice. Merge the two entries, or give each its own "name".`);
  const standard = floorOf({ use: DEFAULT_FLOOR.metadata.id }, composeGatePack(DEFAULT_FLOOR, catalog));
  const governed = floors.some(({ gates }) =>
    gates.some(
      (bound) => bound.gate.id === CEILING_GATE && standard.gates.every((floor) => !boundLoosening(floor, bound)),
    ),
  );
  return {
    floors: governed ? floors : [...floors, standard],
    ceilings,
    digest: digestOf({ floors: entries, ceilings }),
  };
}

export const ceilingFor = ({ ceilings }: ExpandedFloors, bindingId: string): Outcome =>
  own(ceilings, bindingId) ?? own(ceilings, '*') ?? 'PROMOTE';

/** The tightening proof: the binding holds every floor gate, at least as strict, over every slice that a floor names. */
export function assertMeetsFloors(binding: GateBinding, gates: readonly BoundGate[], expanded: ExpandedFloors): void {
  for (const floor of expanded.floors) {
    const name = `the floor ${floor.pack.pin.id}`;
    for (const required of floor.gates) {
      const given = gates.filter(({ gate }) => gate.id === required.gate.id);
      if (given.length === 0)
        refuse(
          'floor-omitted',
          `The binding lacks gate "${required.gate.id}" of ${name}. Add that pack, or pass packs so that the floors are added for you.`,
        );
      for (const bound of given) {
        const loosening = boundLoosening(required, bound);
        if (loosening)
          refuse(
            'floor-loosened',
            `Gate "${required.gate.id}": ${describeLoosening(loosening, name)}. Only a person can lower a floor, in the policy on the trusted branch.`,
          );
      }
    }
    const absent = floor.slices.filter((slice) => !binding.spec.slices.includes(slice));
    if (absent.length > 0)
      refuse('floor-loosened', `The binding lacks the slices ${quoteSome(absent)}, which ${name} requires.`);
  }
  const required = ceilingFor(expanded, binding.metadata.id);
  const given = binding.spec.ceiling ?? 'PROMOTE';
  if (severity(given) < severity(required))
    refuse('floor-loosened', `The binding's ceiling is ${given}, but the policy requires ${required}.`);
}

/** The pack that a floor's entry names, which for a named floor is the one that it is a copy of. */
export const usedPackId = ({ entry, pack }: Floor): string =>
  pack.lineage[entry.name ? 1 : 0]?.metadata.id ?? pack.pin.id;
