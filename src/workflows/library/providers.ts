import { basename, dirname } from 'node:path';
import { GatewrightError, refuse } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { checkShape } from '../../core/json.js';
import { quote } from '../../core/text.js';
import type { CollectionOptions } from '../../evidence/collection.js';
import { Collection } from '../../evidence/collection.js';
import type { EvidenceProvider, Role } from '../../evidence/provider.js';
import { PROVIDERS } from '../../evidence/providers/index.js';
import { vouchForSection } from '../../gates/evaluate.js';
import type { Metrics, Section } from '../../gates/metrics.js';
import { realPath } from '../../host/files.js';
import { diskTree } from '../../host/git/file-tree.js';
import type { ProjectFloors } from '../../packs/floors.js';
import { resolveProjectFloors } from '../../packs/floors.js';
import type { GatePack } from '../../packs/pack.js';
import type { Provider } from '../../packs/provider.js';
import { descriptorOf } from '../../packs/provider.js';
import { loadBundleProvider, runBundleProvider } from '../../workspace/governance/bundle-providers.js';
import { manifestIn, shippedPacks } from '../../workspace/governance/pack-files.js';
import { inChunks } from '../evaluate/evidence-reader.js';

// What a library caller needs to fill a registry and a metrics document.

/** Every pack that ships with Gatewright, frozen, for `new GateRegistry(packs)`. */
export const shippedGatePacks = (): GatePack[] =>
  shippedPacks().flatMap(({ pack }) => (pack instanceof GatewrightError ? [] : [pack]));

function sectionOf(provider: EvidenceProvider, collection: Collection): Section | undefined {
  const { version, sourceDigest } = descriptorOf(provider);
  const measured = provider.measure(collection, {
    wanted: new Set(Object.keys(provider.metrics)),
    experiments: { metrics: {} },
    changed: undefined,
    isApproved: () => false,
  });
  return measured && { version, sourceDigest, metrics: measured.metrics };
}

/** Runs a built-in provider of plain records, such as `decision.screening/v1`, and gives its section of the metrics. */
export function computeProviderMetrics(providerId: string, records: readonly JsonObject[]): Section {
  checkShape(records, 'The records');
  const provider = PROVIDERS.find(({ id, accepts }) => id === providerId && accepts);
  const collection = new Collection({ columns: {} });
  collection.rows.set(providerId, [...records]);
  return (
    (provider && sectionOf(provider, collection)) ??
    refuse(
      'provider-invalid',
      `${quote(providerId)} is no built-in provider of plain records. For result files use measureEvidence.`,
    )
  );
}

export interface ResultFile {
  path: string;
  content: string | Uint8Array;
  role?: Role;
}

/** Reads result files as the server does, and gives the section of each built-in provider that they feed. */
export async function measureEvidence(
  files: readonly ResultFile[],
  options: Partial<Pick<CollectionOptions, 'columns' | 'values'>> = {},
): Promise<Metrics> {
  const collection = new Collection({ columns: options.columns ?? {}, values: options.values });
  for (const { path, content, role = 'candidate' } of files)
    await collection.read({ path, role, origin: 'workspace', bytes: inChunks(async () => Buffer.from(content)) });
  for (const ambiguity of collection.ambiguities) refuse('evidence-ambiguous', ambiguity);
  // The server holds on these, and a metrics document has no place to say so.
  for (const reason of collection.incomplete()) refuse('evidence-invalid', `The run is incomplete. ${reason}.`);
  const sections = PROVIDERS.flatMap((provider) => {
    const section = sectionOf(provider, collection);
    return section ? [[provider.id, section]] : [];
  });
  return { providers: Object.fromEntries(sections) };
}

/** Loads a bundle's provider if the floors allowlist its very code. `run` gives the only section that `evaluateGates` takes for it. */
export async function loadGateProvider(input: {
  bundle: string;
  providerId: string;
  floors: ProjectFloors;
}): Promise<{ descriptor: Provider; run(records: readonly unknown[], now: Date): Promise<Section> }> {
  const bundle = realPath(input.bundle);
  const tree = diskTree(dirname(bundle));
  const folder = basename(bundle);
  const manifest = await manifestIn(tree, folder);
  const entry = manifest?.gateProviders?.find(({ id }) => id === input.providerId);
  if (!manifest || !entry)
    return refuse('provider-invalid', `The bundle declares no provider ${quote(input.providerId)}.`);
  const trust = { enabled: true, allowlist: resolveProjectFloors(input.floors).providers, now: new Date() };
  const provider = await loadBundleProvider({ tree, folder, id: manifest.id }, entry, trust);
  return {
    descriptor: provider.descriptor,
    run: async (records, now) => vouchForSection(await runBundleProvider(provider, records, now)),
  };
}
