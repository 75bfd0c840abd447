import { refuse } from '../core/errors.js';
import { own } from '../core/json.js';
import { firstRepeat, sortedSet } from '../core/order.js';
import { quote, quoteSome } from '../core/text.js';
import { type GateBinding, parseGateBinding } from './binding.js';
import { type Catalog, type ComposedPack, packById, requirePin } from './compose.js';
import {
  assertMeetsFloors,
  type ExpandedFloors,
  expandFloorPacks,
  membersOf,
  type ProjectFloors,
  type SliceGroups,
  withExceptions,
  withGroups,
} from './floors.js';
import {
  type BoundGate,
  bindGate,
  defaultsOf,
  isLooser,
  type ParameterValues,
  parametersUsedBy,
  valueProblem,
} from './gate-numbers.js';
import { isStatistical, metricOf, type Scope } from './pack.js';
import { Registry } from './registry.js';

export interface ResolvedBinding {
  binding: GateBinding;
  packs: ComposedPack[];
  /** Every parameter, as `<packId>.<name>`. */
  parameters: ParameterValues;
  gates: BoundGate[];
  /** Undefined only when the library's caller opted out. */
  floors: ExpandedFloors | undefined;
}

export type FloorsInput = ProjectFloors | 'none-explicit-opt-out';

/** The metrics that the packs read, by provider. A predicate may read any that its pack declares. */
export function metricsReadBy(packs: readonly ComposedPack[]): Map<string, Set<string>> {
  const read = new Map<string, Set<string>>();
  for (const { pack } of packs) {
    const declared = Object.entries(pack.spec.metrics).map(([name, { provider }]) => ({ name, provider }));
    for (const gate of pack.spec.gates) {
      for (const { provider, name } of gate.kind === 'predicate' ? declared : [metricOf(gate) ?? []].flat()) {
        read.set(provider, (read.get(provider) ?? new Set<string>()).add(name));
      }
    }
  }
  return read;
}

/** The slices that get a row each. */
export function slicesOf(scope: Scope, inventory: readonly string[]): readonly string[] {
  if (scope.mode === 'each') return inventory.filter((slice) => !scope.except?.includes(slice));
  return scope.mode === 'listed' ? scope.slices : [];
}

function valuesFor({ pin, pack }: ComposedPack, named: ParameterValues): Record<string, number> {
  const values: Record<string, number> = {};
  for (const [name, parameter] of Object.entries(pack.spec.parameters ?? {})) {
    const value = own(named, `${pin.id}.${name}`) ?? parameter.default;
    if (value === undefined)
      return refuse('parameter-missing', `${pin.id}.${name} has no default; give it a value in parameters.`);
    const problem = valueProblem(parameter.type, value);
    if (problem) refuse('parameter-invalid', `${pin.id}.${name} ${problem}.`);
    values[name] = value;
  }
  return values;
}

export const withPackId = (packId: string, values: ParameterValues): Record<string, number> =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [`${packId}.${name}`, value]));

/** A binding's groups. A name that is also a slice's stands for that slice. */
export const groupsOf = ({ spec }: GateBinding): SliceGroups =>
  Object.fromEntries(Object.entries(spec.sliceGroups ?? {}).filter(([name]) => !spec.slices.includes(name)));

/** Puts a number in place of every parameter. It proves nothing about floors. */
export function bindPacks(
  packs: readonly ComposedPack[],
  given: ParameterValues,
  floors: ExpandedFloors | undefined,
  groups: SliceGroups,
): Pick<ResolvedBinding, 'parameters' | 'gates'> {
  const parameters: Record<string, number> = {};
  const gates = packs.flatMap((pack) => {
    const { id } = pack.pin;
    const values = valuesFor(pack, given);
    const except = floors?.floors.find((floor) => floor.pack.pin.id === id)?.entry.except;
    Object.assign(parameters, withPackId(id, values));
    return pack.pack.spec.gates.map((gate) => bindGate(id, withGroups(withExceptions(gate, except), groups), values));
  });
  const undeclared = Object.keys(given).filter((name) => own(parameters, name) === undefined);
  if (undeclared.length > 0) refuse('parameter-unknown', `No pack of the binding declares ${quoteSome(undeclared)}.`);
  return { parameters, gates };
}

/** The default behind a `floor: true` gate is a limit, even where a child pack has dropped that default. */
export function assertWithinPackFloors(pack: ComposedPack, parameters: ParameterValues): void {
  const limits: Record<string, number> = Object.assign({}, ...pack.lineage.toReversed().map(defaultsOf));
  for (const gate of pack.pack.spec.gates.filter(({ floor }) => floor)) {
    for (const name of parametersUsedBy(gate)) {
      const limit = own(limits, name);
      const value = own(parameters, `${pack.pin.id}.${name}`);
      const declared = own(pack.pack.spec.parameters, name);
      if (limit !== undefined && value !== undefined && declared && isLooser(value, limit, declared.direction)) {
        refuse(
          'floor-loosened',
          `Gate "${gate.id}": ${name} is ${value}, but the floor gate of ${pack.pin.id} requires ${limit}.`,
        );
      }
    }
  }
}

function pinnedPacks({ spec }: GateBinding, catalog: Catalog, floors: ExpandedFloors | undefined): ComposedPack[] {
  const repeated = firstRepeat(spec.packs.map((pin) => pin.id));
  if (repeated) refuse('binding-invalid', `The binding pins ${quote(repeated)} twice.`);
  return spec.packs.map((pin) => {
    const pack =
      floors?.floors.find((floor) => floor.entry.name && floor.pack.pin.id === pin.id)?.pack ??
      packById(catalog, pin.id);
    requirePin(pin, pack.pin, 'The binding');
    requirePin(
      { ...pin, digest: pin.resolvedDigest },
      { ...pack.pin, digest: pack.pin.resolvedDigest },
      "The binding's resolvedDigest",
    );
    return pack;
  });
}

function requireProviderPins({ spec }: GateBinding, packs: readonly ComposedPack[], catalog: Catalog): void {
  const pinned = spec.metricProviders.map((pin) => pin.id);
  if (firstRepeat(pinned)) refuse('binding-invalid', 'The binding pins a provider twice.');
  for (const pin of spec.metricProviders) {
    const provider =
      catalog.providers.get(pin.id) ?? refuse('provider-unknown', `There is no provider ${quote(pin.id)}.`);
    const field = (['version', 'sourceDigest', 'codeDigest'] as const).find((key) => pin[key] !== provider[key]);
    if (field)
      refuse('pin-mismatch', `The binding pins ${pin.id} with ${field} ${pin[field]}, but it is ${provider[field]}.`);
  }
  const used = packs.flatMap(({ pack }) => pack.spec.gates.flatMap((gate) => metricOf(gate)?.provider ?? []));
  const unpinned = sortedSet(used.filter((id) => !pinned.includes(id)));
  if (unpinned.length > 0) refuse('binding-invalid', `metricProviders must pin ${quoteSome(unpinned)}.`);
}

function requireKnownNames(binding: GateBinding, packs: readonly ComposedPack[], gates: readonly BoundGate[]): void {
  const { spec } = binding;
  const named = [
    ...membersOf(
      packs.flatMap((pack) => pack.requiredSlices),
      groupsOf(binding),
    ),
    ...Object.values(spec.sliceGroups ?? {}).flat(),
  ];
  const absent = sortedSet(named.filter((slice) => !spec.slices.includes(slice)));
  if (absent.length > 0)
    refuse(
      'binding-invalid',
      `slices must include ${quoteSome(absent)}, which a gate, its parent or a slice group names.`,
    );
  const references = spec.references.map((reference) => reference.name);
  if (firstRepeat(references)) refuse('binding-invalid', 'Two references have the same name.');
  for (const { gate } of gates) {
    if (gate.scope.mode === 'each' && slicesOf(gate.scope, spec.slices).length === 0) {
      refuse('binding-invalid', `Gate "${gate.id}" excepts every slice of the binding, so it would check nothing.`);
    }
    const vs = isStatistical(gate) ? gate.statistic.vs : undefined;
    if (vs !== undefined && !references.includes(vs))
      refuse('binding-invalid', `Gate "${gate.id}" compares with ${quote(vs)}, which is not among the references.`);
  }
}

export function resolveAgainst(
  binding: GateBinding,
  catalog: Catalog,
  floors: ExpandedFloors | undefined,
): ResolvedBinding {
  if (Date.parse(binding.spec.registeredAt) > Date.parse(binding.spec.frozenAt))
    refuse('binding-invalid', 'registeredAt is after frozenAt.');
  const packs = pinnedPacks(binding, catalog, floors);
  const { parameters, gates } = bindPacks(packs, binding.spec.parameters, floors, groupsOf(binding));
  requireProviderPins(binding, packs, catalog);
  if (floors) assertMeetsFloors(binding, gates, floors);
  for (const pack of packs) assertWithinPackFloors(pack, parameters);
  requireKnownNames(binding, packs, gates);
  return { binding, packs, parameters, gates, floors };
}

/** Re-derives every pin and parameter of a binding and proves it against the floors. */
export function resolveGateBinding(input: {
  binding: unknown;
  registry: Registry;
  floors: FloorsInput;
}): ResolvedBinding {
  if (!input.floors) refuse('floors-missing', 'Pass floors: resolveProjectFloors(config), or "none-explicit-opt-out".');
  const catalog = Registry.catalogOf(input.registry);
  const floors = input.floors === 'none-explicit-opt-out' ? undefined : expandFloorPacks(input.floors, catalog);
  return resolveAgainst(parseGateBinding(input.binding), catalog, floors);
}
