import { refuse } from '../core/errors.js';
import { own } from '../core/json.js';
import { sortedSet } from '../core/order.js';
import type { Pin } from '../core/schema.js';
import { quote } from '../core/text.js';
import { digestOf } from '../integrity/digest.js';
import { defaultsOf, isLooser } from './gate-numbers.js';
import type { Parameter } from './pack.js';
import { type GatePack, slicesNamedBy } from './pack.js';
import { packProblems } from './pack-rules.js';
import type { Provider } from './provider.js';
import { releaseOf } from './shipped.js';
import { authoredLoosening, describeLoosening, type Loosening } from './tightening.js';

/** Authored packs and providers, by id. It is never changed once made. */
export interface Catalog {
  packs: ReadonlyMap<string, GatePack>;
  providers: ReadonlyMap<string, Provider>;
}

export interface ComposedPack {
  pin: Pin & { resolvedDigest: string };
  /** The pack with its `extends` chain applied. */
  pack: GatePack;
  /** The authored pack, then its ancestors. */
  lineage: GatePack[];
  /** Gates of an ancestor that this pack does not restate, or whose id it reuses for a gate that asks less. */
  droppedGates: string[];
  /** Slices that a retained gate names here or in an ancestor. A binding must list them. */
  requiredSlices: string[];
}

const MAX_LINEAGE = 16;
const digests = new WeakMap<GatePack, string>();
const composed = new WeakMap<Catalog, Map<string, ComposedPack>>();

export function packDigest(pack: GatePack): string {
  const digest = digests.get(pack) ?? digestOf(pack);
  if (Object.isFrozen(pack)) digests.set(pack, digest);
  return digest;
}

export function requirePin(pin: Pin, actual: Pin, owner: string): void {
  if (pin.version !== actual.version || pin.digest !== actual.digest) {
    refuse(
      'pin-mismatch',
      `${owner} pins ${pin.id} at ${pin.version} ${pin.digest}, but that pack is ${actual.version} ${actual.digest}. Review the change, then pin it again.`,
    );
  }
}

function loosenedField(required: Parameter, given: Parameter): 'type' | 'direction' | 'default' | undefined {
  if (given.type !== required.type) return 'type';
  if (given.direction !== required.direction) return 'direction';
  if (given.default === undefined) return undefined;
  const looser = required.default === undefined || isLooser(given.default, required.default, required.direction);
  return looser ? 'default' : undefined;
}

function requireTighter(parent: GatePack, child: GatePack): void {
  const reject = (subject: string, loosening: Loosening) =>
    refuse(
      'pack-loosens-parent',
      `${child.metadata.id}, ${subject}: ${describeLoosening(loosening, parent.metadata.id)}. A child may only tighten.`,
    );
  for (const [name, given] of Object.entries(child.spec.parameters ?? {})) {
    const required = own(parent.spec.parameters, name);
    if (!required) continue;
    const field = loosenedField(required, given);
    if (field) reject(`parameter "${name}"`, { field, required: required[field], given: given[field] });
  }
  for (const [name, given] of Object.entries(child.spec.metrics)) {
    const required = own(parent.spec.metrics, name);
    const field = required && (['provider', 'kind'] as const).find((key) => given[key] !== required[key]);
    if (field) reject(`metric ${quote(name)}`, { field, required: required[field], given: given[field] });
  }
  for (const gate of parent.spec.gates) {
    const restated = child.spec.gates.find(({ id }) => id === gate.id);
    if (!restated && gate.floor) reject(`gate "${gate.id}"`, { field: 'floor', required: true, given: undefined });
    const loosening = restated && authoredLoosening(gate, restated, defaultsOf(parent));
    if (loosening) reject(`gate "${gate.id}"`, loosening);
  }
}

/** Merges a child into its composed parent, once it is shown to tighten it. */
export function applyGateExtends(parent: GatePack, child: GatePack): GatePack {
  requireTighter(parent, child);
  const inherited = parent.spec.gates.map((gate) => gate.id);
  const position = (id: string) => (inherited.includes(id) ? inherited.indexOf(id) : inherited.length);
  const spec = {
    ...child.spec,
    parameters: { ...parent.spec.parameters, ...child.spec.parameters },
    metrics: { ...parent.spec.metrics, ...child.spec.metrics },
    gates: child.spec.gates.toSorted((a, b) => position(a.id) - position(b.id)),
  };
  return { ...child, spec };
}

/** Composes and validates an authored pack, which need not be in the catalog itself. */
export function composeGatePack(
  authored: GatePack,
  catalog: Catalog,
  descendants: readonly string[] = [],
): ComposedPack {
  const { id, version } = authored.metadata;
  if (descendants.includes(id) || descendants.length >= MAX_LINEAGE) {
    refuse(
      'pack-invalid',
      `${id} extends itself, or has more than ${MAX_LINEAGE} ancestors: ${descendants.join(' > ')}.`,
    );
  }
  const pinned = authored.spec.extends;
  const parent = pinned && packById(catalog, pinned.id, [...descendants, id]);
  if (pinned && parent) requirePin(pinned, parent.pin, id);
  const pack = parent ? applyGateExtends(parent.pack, authored) : authored;
  const problems = packProblems(pack, catalog.providers);
  if (problems.length > 0) refuse('pack-invalid', `${id}: ${problems.slice(0, 6).join('; ')}.`);

  const lineage = [authored, ...(parent?.lineage ?? [])];
  const kept = new Set(pack.spec.gates.map((gate) => gate.id));
  const everyGate = lineage.flatMap((ancestor) => ancestor.spec.gates);
  // A gate that comes back after a generation without it has been compared with nothing.
  const isRestored = (gateId: string) =>
    lineage.slice(1).every((ancestor) => {
      const required = ancestor.spec.gates.find((gate) => gate.id === gateId);
      const given = pack.spec.gates.find((gate) => gate.id === gateId);
      return !required || (given && !authoredLoosening(required, given, defaultsOf(ancestor)));
    });
  const dropped = [
    ...(parent?.droppedGates ?? []).filter((gateId) => !isRestored(gateId)),
    ...everyGate.map((gate) => gate.id).filter((gateId) => !kept.has(gateId)),
  ];
  return {
    pin: { id, version, digest: packDigest(authored), resolvedDigest: packDigest(pack) },
    pack,
    lineage,
    droppedGates: sortedSet(dropped),
    requiredSlices: sortedSet(
      everyGate.filter((gate) => kept.has(gate.id)).flatMap((gate) => slicesNamedBy(gate.scope)),
    ),
  };
}

export function packById(catalog: Catalog, id: string, descendants: readonly string[] = []): ComposedPack {
  const known = composed.get(catalog) ?? new Map<string, ComposedPack>();
  const authored = catalog.packs.get(id);
  if (!authored)
    return refuse(
      'pack-unknown',
      `There is no pack ${quote(id)}. discover_gate_packs lists the packs, and the files that failed to load.`,
    );
  const result = known.get(id) ?? composeGatePack(authored, catalog, descendants);
  composed.set(catalog, known.set(id, result));
  return result;
}

export const restPathOf = (id: string): string => id.slice(id.indexOf(':') + 1);
export const namespaceOf = (id: string): string => id.slice(0, id.indexOf(':'));

/** Finds a pack by full id, rest-path or short name. A name keeps the meaning that it had before a later release. */
export function findPack(catalog: Catalog, name: string): ComposedPack {
  const namesakes = name.includes(':')
    ? []
    : [...catalog.packs.keys()].filter((id) => restPathOf(id) === name || id.endsWith(`/${name}`));
  const earliest = Math.min(...namesakes.map(releaseOf));
  const matches = namesakes.filter((id) => releaseOf(id) === earliest);
  if (matches.length > 1)
    refuse('pack-ambiguous', `${quote(name)} could be ${matches.slice(0, 8).join(' or ')}. Give the full id.`);
  return packById(catalog, matches[0] ?? name);
}
