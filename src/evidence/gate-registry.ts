import type { Catalog } from '../packs/compose.js';
import type { Provider } from '../packs/provider.js';
import { descriptorOf } from '../packs/provider.js';
import { Registry } from '../packs/registry.js';
import { PROVIDERS } from './providers/index.js';

/** The built-in providers as bindings pin them. */
export const BUILT_IN_PROVIDERS: readonly Provider[] = PROVIDERS.map(descriptorOf);

/** The library's registry, which starts with the built-in providers. */
export class GateRegistry extends Registry {
  constructor(packs: readonly unknown[] = [], providers: readonly Provider[] = []) {
    super(PROVIDERS, packs, providers);
  }

  static snapshot(registry: GateRegistry): Catalog {
    return Registry.catalogOf(registry);
  }
}
