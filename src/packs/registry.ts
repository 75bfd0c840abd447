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
import type { BuiltIns } from './provider.js';
import { descriptorOf, type Provider, providerSchema } from './provider.js';
import { FIRST_RELEASE, releaseOf } from './shipped.js';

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

const vouched = new WeakSet<GatePack>();

/** Takes a shipped pack as valid, which the project's own tests show, so that a start pays only for the packs that it uses. */
export function vouchFor(pack: GatePack): GatePack {
  parsed.add(deepFreeze(pack));
  vouched.add(pack);
  return pack;
}

const isReserved = (id: string) => PROTECTED_NAMESPACES.includes(namespaceOf(id)) && releaseOf(id) === FIRST_RELEASE;

/** No other namespace may share a rest-path with a pack of the first release. */
export function requireUnshadowed(id: string, others: readonly string[]): void {
  const namesake = others.find(
    (other) => other !== id && restPathOf(other) === restPathOf(id) && (isReserved(id) || isReserved(other)),
  );
  if (namesake)
    refuse(
      'pack-shadows-shipped',
      `${id} and ${namesake} share a name that a shipped namespace protects. Rename yours.`,
    );
}

export class Registry {
  readonly #packs = new Map<string, GatePack>();
  readonly #idsByRestPath = new Map<string, string[]>();
  readonly #providers: Map<string, Provider>;
  /** The built-in providers that a user's provider of the same id may still replace. */
  readonly #yielding: Set<string>;
  #catalog: Catalog | undefined;

  /** Registers packs in any order: parents go in before their children. */
  constructor(builtIns: BuiltIns, packs: readonly unknown[] = [], providers: readonly Provider[] = []) {
    this.#providers = new Map(builtIns.map((provider) => [provider.id, descriptorOf(provider)]));
    this.#yielding = new Set(builtIns.filter(({ since }) => since > FIRST_RELEASE).map(({ id }) => id));
    for (const provider of providers) this.registerProvider(provider);
    const parsedPacks = packs.map((document) => parseGatePack(document));
    for (const pack of parentsFirst(parsedPacks, (pack) => pack)) this.register(pack);
  }

  /** Reads the private fields, so that neither a look-alike object nor a subclass can change what is evaluated. */
  static catalogOf(registry: Registry): Catalog {
    if (!(#packs in Object(registry))) refuse('registry-invalid', 'registry must be a GateRegistry.');
    registry.#catalog ??= { packs: new Map(registry.#packs), providers: new Map(registry.#providers) };
    return registry.#catalog;
  }

  registerProvider(descriptor: Provider): void {
    const provider = parseAs(providerSchema, descriptor, 'provider-invalid', 'The provider');
    if (this.#providers.has(provider.id) && !this.#yielding.delete(provider.id))
      refuse('provider-duplicate', `There is already a provider ${provider.id}. Give this one another id.`);
    this.#providers.set(provider.id, provider);
    this.#catalog = undefined;
  }

  /** An invalid pack is refused and never enters the registry. */
  register(document: unknown): ComposedPack {
    const pack = parseGatePack(document);
    return this.#enter(pack, () => this.#compose(pack));
  }

  /** The same without the result, which a shipped pack then need not work out. */
  static add(registry: Registry, pack: GatePack): void {
    registry.#enter(pack, () => vouched.has(pack) || registry.#compose(pack));
  }

  #compose(pack: GatePack): ComposedPack {
    return composeGatePack(pack, { packs: this.#packs, providers: this.#providers });
  }

  #enter<T>(pack: GatePack, validate: () => T): T {
    const { id } = pack.metadata;
    const existing = this.#packs.get(id);
    if (existing && existing !== pack && packDigest(existing) !== packDigest(pack))
      refuse('pack-duplicate', `Another pack already has the id ${id}. Rename one.`);
    const namesakes = (this.#idsByRestPath.get(restPathOf(id)) ?? []).filter((other) => other !== id);
    requireUnshadowed(id, namesakes);
    const result = validate();
    this.#packs.set(id, pack);
    this.#idsByRestPath.set(restPathOf(id), [...namesakes, id]);
    this.#catalog = undefined;
    return result;
  }

  /** Finds a pack by full id, rest-path or short name. */
  find(name: string): ComposedPack {
    return findPack(Registry.catalogOf(this), name);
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
