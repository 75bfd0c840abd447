import { refuse } from '../core/errors.js';
import { checkShape, deepFreeze, PROTOTYPE_KEYS } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import {
  type Catalog,
  type ComposedPack,
  composeGatePack,
  findPack,
  namespaceOf,
  packDigest,
  restPathOf,
} from './compose.js';
import { type GatePack, gatePackSchema } from './pack.js';
import { BUILT_IN_PROVIDERS, type Provider, providerSchema } from './provider.js';

const PROTECTED_NAMESPACES = ['core', 'aiwg'];
const parsed = new WeakSet<object>();
const isParsed = (document: unknown): document is GatePack =>
  typeof document === 'object' && document !== null && parsed.has(document);

/** A frozen, schema-valid copy of a pack. */
export function parseGatePack(document: unknown, where = 'The pack'): GatePack {
  if (isParsed(document)) return document;
  checkShape(document, where, PROTOTYPE_KEYS);
  const pack = deepFreeze(structuredClone(parseAs(gatePackSchema, document, 'pack-invalid', where)));
  parsed.add(pack);
  return pack;
}

/** No other namespace may share a rest-path with a shipped one. */
export function requireUnshadowed(id: string, others: readonly string[]): void {
  const namesakes = others.filter((other) => other !== id && restPathOf(other) === restPathOf(id));
  if (namesakes.length > 0 && [id, ...namesakes].some((other) => PROTECTED_NAMESPACES.includes(namespaceOf(other)))) {
    refuse(
      'pack-shadows-shipped',
      `${id} and ${namesakes[0]} share a name that a shipped namespace protects. Rename yours.`,
    );
  }
}

export class GateRegistry {
  readonly #packs = new Map<string, GatePack>();
  readonly #idsByRestPath = new Map<string, string[]>();
  readonly #providers = new Map(BUILT_IN_PROVIDERS.map((provider) => [provider.id, provider]));
  #snapshot: Catalog | undefined;

  /** Registers packs in any order: parents go in before their children. */
  constructor(packs: readonly unknown[] = [], providers: readonly Provider[] = []) {
    for (const provider of providers) this.registerProvider(provider);
    for (const pack of parentsFirst(
      packs.map((document) => parseGatePack(document)),
      (pack) => pack,
    ))
      this.register(pack);
  }

  /** Reads the private fields, so that neither a look-alike object nor a subclass can change what is evaluated. */
  static snapshot(registry: GateRegistry): Catalog {
    if (!(#packs in Object(registry))) refuse('registry-invalid', 'registry must be a GateRegistry.');
    registry.#snapshot ??= { packs: new Map(registry.#packs), providers: new Map(registry.#providers) };
    return registry.#snapshot;
  }

  registerProvider(descriptor: Provider): void {
    const provider = parseAs(providerSchema, descriptor, 'provider-invalid', 'The provider');
    if (this.#providers.has(provider.id))
      refuse('provider-duplicate', `There is already a provider ${provider.id}. Give this one another id.`);
    this.#providers.set(provider.id, provider);
    this.#snapshot = undefined;
  }

  /** An invalid pack is refused and never enters the registry. */
  register(document: unknown): ComposedPack {
    const pack = parseGatePack(document);
    const { id } = pack.metadata;
    const existing = this.#packs.get(id);
    if (existing && packDigest(existing) !== packDigest(pack))
      refuse('pack-duplicate', `Another pack already has the id ${id}. Rename one.`);
    const namesakes = (this.#idsByRestPath.get(restPathOf(id)) ?? []).filter((other) => other !== id);
    requireUnshadowed(id, namesakes);
    const result = composeGatePack(pack, { packs: this.#packs, providers: this.#providers });
    this.#packs.set(id, pack);
    this.#idsByRestPath.set(restPathOf(id), [...namesakes, id]);
    this.#snapshot = undefined;
    return result;
  }

  /** Finds a pack by full id, rest-path or short name. */
  find(name: string): ComposedPack {
    return findPack(GateRegistry.snapshot(this), name);
  }
}

/** A stable order in which each pack follows the one that it extends. Packs with one id keep their order. */
export function parentsFirst<T>(entries: readonly T[], packOf: (entry: T) => GatePack): T[] {
  const parentOf = new Map(
    entries
      .map(packOf)
      .toReversed()
      .map((pack) => [pack.metadata.id, pack.spec.extends?.id]),
  );
  const depth = (entry: T) => {
    let count = 0;
    for (let id = parentOf.get(packOf(entry).metadata.id); id !== undefined && count < 32; id = parentOf.get(id))
      count++;
    return count;
  };
  return entries.toSorted((a, b) => depth(a) - depth(b));
}
