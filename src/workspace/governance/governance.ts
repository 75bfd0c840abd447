import { basename, dirname, posix, resolve } from 'node:path';
import { parseBytes } from '../../core/documents.js';
import { asRefusal, attempt, GatewrightError, refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { quote } from '../../core/text.js';
import type { EvidenceProvider } from '../../evidence/provider.js';
import { PROVIDERS } from '../../evidence/providers/index.js';
import { realPath } from '../../host/files.js';
import { diskTree, type FileTree, withFilesAdded } from '../../host/git/file-tree.js';
import { within } from '../../host/paths.js';
import { digestOf } from '../../integrity/digest.js';
import { namespaceOf, restPathOf } from '../../packs/compose.js';
import { type ExpandedFloors, expandFloorPacks, type ProjectFloors } from '../../packs/floors.js';
import { PACK_FOLDER, PACK_SUFFIX } from '../../packs/pack.js';
import type { Provider } from '../../packs/provider.js';
import { FIRST_RELEASE, releaseOf } from '../../packs/shipped.js';
import { policyColumns, requireKnownName } from '../../policy/admission.js';
import { AIWG_CONFIG, aiwgGatesIn, withMoreGates } from '../../policy/aiwg-config.js';
import { evidenceRules, POLICY_FILE, type Policy, parsePolicy } from '../../policy/policy.js';
import { floorRateProblem } from '../../policy/rates.js';
import type { Session } from '../session.js';
import { type BundleProvider, loadBundleProvider } from './bundle-providers.js';
import {
  buildCatalog,
  bundlePacks,
  type LoadedCatalog,
  type Manifest,
  manifestIn,
  type PackFile,
  packsIn,
  shippedPacks,
  unverifiedPacks,
} from './pack-files.js';

/** A policy with all that it names, read from one place. */
export interface Governance {
  /** Empty if there is none, or if it is invalid. */
  policy: Policy;
  digest: string | null;
  /** Why the policy cannot be used. Discovery and validation go on; nothing is evaluated. */
  problem: GatewrightError | undefined;
  floors: ExpandedFloors;
  /** Those of the floors and ceilings that come from AIWG's settings. */
  aiwgGates?: ProjectFloors | undefined;
  /** The packs that the workspace cannot replace: shipped, bundled and floor packs. */
  fixedPacks: PackFile[];
  /** Workspace files that hold a floor pack or an ancestor of one. */
  floorFiles: string[];
  /** Those of them that only `--policy` has read, since the trusted commit lacks them. */
  uncommittedFloors: string[];
  providers: Map<string, BundleProvider>;
  /** Our own providers, less any whose id a bundle of the policy uses. */
  builtIns: readonly EvidenceProvider[];
  /** Bundle ids with their folders. Those of the first release, whose ids are reserved, have none. */
  bundles: Map<string, string | undefined>;
}

/** The packs of each `--pack-dir`. One inside the workspace is read from `tree`, like any other workspace file. */
export async function operatorPacks(
  session: Session,
  tree: FileTree,
  bundles: Governance['bundles'],
): Promise<PackFile[]> {
  const loads = (session.settings.packDirs ?? []).map((given) => {
    const parent = realPath(dirname(resolve(given)));
    const name = basename(resolve(given));
    const inside = within(session.root, resolve(parent, name));
    return inside === undefined
      ? unverifiedPacks(diskTree(parent), name, bundles).then((files) =>
          files.map((file) => ({ ...file, path: `(--pack-dir) ${file.path}` })),
        )
      : unverifiedPacks(tree, inside, bundles);
  });
  return (await Promise.all(loads)).flat();
}

async function loadBundles(tree: FileTree, policy: Policy) {
  const packs = [...shippedPacks()];
  const manifests: { folder: string; manifest: Manifest }[] = [];
  const bundles: Governance['bundles'] = new Map(
    packs.flatMap(({ pack }) =>
      pack instanceof GatewrightError || releaseOf(pack.metadata.id) > FIRST_RELEASE
        ? []
        : [[restPathOf(pack.metadata.id).split('/')[0] ?? '', undefined]],
    ),
  );
  for (const folder of (policy.bundles ?? []).map((path) => posix.join(path, '.').replace(/\/$/, ''))) {
    const manifest =
      (await manifestIn(tree, folder)) ??
      refuse('policy-invalid', `The bundle ${quote(folder)} has no manifest.json in the trusted commit.`);
    if (bundles.has(manifest.id))
      refuse(
        'pack-impersonation',
        `The bundle ${quote(folder)} claims the id ${manifest.id}, which another bundle has.`,
      );
    bundles.set(manifest.id, folder);
    manifests.push({ folder, manifest });
    packs.push(...(await bundlePacks(tree, folder, manifest, `${manifest.type}:${manifest.id}/`)));
  }
  return { packs, manifests, bundles };
}

/** The metrics of a provider as the packs that read it declare them. */
function declaredMetrics(packs: readonly PackFile[], id: string): Provider['metrics'] {
  const declared = packs.flatMap(({ pack }) =>
    pack instanceof GatewrightError ? [] : Object.entries(pack.spec.metrics),
  );
  return Object.fromEntries(
    declared.filter(([, { provider }]) => provider === id).map(([name, { kind }]) => [name, kind]),
  );
}

/** With `assumeFrom`, no provider runs: those packs say what its metrics are. */
async function loadProviders(
  session: Session,
  tree: FileTree,
  policy: Policy,
  manifests: readonly { folder: string; manifest: Manifest }[],
  assumeFrom: readonly PackFile[] | undefined,
) {
  const providers: Governance['providers'] = new Map();
  const failures: PackFile[] = [];
  const trust = {
    enabled: session.settings.allowBundleProviders === true,
    allowlist: policy.gates?.providers,
    now: session.now(),
  };
  for (const { folder, manifest } of manifests) {
    for (const entry of manifest.gateProviders ?? []) {
      if (providers.has(entry.id) || PROVIDERS.some(({ id, since }) => id === entry.id && since === FIRST_RELEASE))
        refuse('provider-duplicate', `There is already a provider ${entry.id}.`);
      const assumed = assumeFrom && declaredMetrics(assumeFrom, entry.id);
      const provider = await loadBundleProvider({ tree, folder, id: manifest.id }, entry, trust, assumed).catch(
        asRefusal,
      );
      if (provider instanceof GatewrightError)
        failures.push({ path: posix.join(folder, entry.module), pack: provider });
      else providers.set(entry.id, provider);
    }
  }
  return { providers, failures };
}

export const descriptorsOf = (providers: Governance['providers']) =>
  [...providers.values()].map(({ descriptor }) => descriptor);

/** Runs work that looks packs up. An unknown pack is often one whose file did not load, so those reasons are added. */
export function explainingPacks<T>({ problems }: LoadedCatalog, work: () => T): T {
  const result = attempt(work);
  if (!(result instanceof GatewrightError)) return result;
  if (!['pack-unknown', 'provider-unknown'].includes(result.code) || problems.length === 0) throw result;
  const isNamed = ({ id, file }: LoadedCatalog['problems'][number]) =>
    Number(result.message.includes(`${posix.basename(id ? restPathOf(id) : file).replace(PACK_SUFFIX, '')}"`));
  return refuse(
    result.code,
    `${result.message} Not loaded: ${problems
      .toSorted((a, b) => isNamed(b) - isNamed(a))
      .slice(0, 3)
      .map(({ file, code, message }) => `${file} (${code}: ${message})`)
      .join('; ')}`,
  );
}

/** Resolves all that a policy names from `tree`, and refuses if any of it does not resolve. */
export async function govern(
  session: Session,
  tree: FileTree,
  policy: Policy,
  digest: string | null,
  { inEffect } = { inEffect: true },
): Promise<Governance> {
  const { packs, manifests, bundles } = await loadBundles(tree, policy);
  const entries = policy.gates?.floors ?? [];
  const inline = entries.flatMap(({ pack }) =>
    pack && namespaceOf(pack.metadata.id) === 'project' ? [{ path: POLICY_FILE, pack }] : [],
  );
  const project =
    entries.length > 0
      ? [...(await packsIn(tree, PACK_FOLDER, ['project:'])), ...(await operatorPacks(session, tree, bundles))]
      : [];
  const assumeFrom = inEffect ? undefined : [...packs, ...inline, ...project];
  const { providers, failures } = await loadProviders(session, tree, policy, manifests, assumeFrom);
  packs.unshift(...failures);
  const declared = manifests.flatMap(({ manifest }) => manifest.gateProviders ?? []);
  const builtIns = PROVIDERS.filter(({ id }) => !declared.some((entry) => entry.id === id));
  const loaded = buildCatalog([...packs, ...inline, ...project], builtIns, descriptorsOf(providers));
  const floors = explainingPacks(loaded, () => expandFloorPacks(policy.gates ?? {}, loaded.catalog));
  const known = [
    ...loaded.catalog.providers.keys(),
    ...(policy.gates?.providers ?? []).map(({ providerId }) => providerId),
  ];
  for (const id of evidenceRules(policy).keys()) {
    if (!known.includes(id))
      refuse(
        'policy-invalid',
        `evidence names the unknown provider ${quote(id)}. Use tests, commands, coverage, findings, mutation, numbers, evals or a full provider id.`,
      );
  }
  for (const { entry, pack } of floors.floors) requireKnownName(policy, builtIns, entry, pack);
  const [doubtful] = floors.floors.flatMap(
    (floor) => floorRateProblem(floor, builtIns, policyColumns(policy, builtIns)) ?? [],
  );
  if (doubtful) refuse('floors-invalid', doubtful);
  const lineages = floors.floors
    .flatMap((floor) => floor.pack.lineage)
    .map((pack) => ({ path: loaded.files.get(pack.metadata.id) ?? POLICY_FILE, pack }));
  const floorFiles = lineages.map(({ path }) => path).filter((path) => !path.startsWith('(') && path !== POLICY_FILE);
  return {
    policy,
    digest,
    problem: undefined,
    floors,
    fixedPacks: [...packs, ...lineages],
    floorFiles,
    uncommittedFloors: [],
    providers,
    builtIns,
    bundles,
  };
}

export async function aiwgGatesOf(tree: FileTree): Promise<ProjectFloors | undefined> {
  const [file] = tree(AIWG_CONFIG);
  const config = file && parseBytes(await file.read(LIMITS.documentBytes), AIWG_CONFIG);
  const gates = attempt(() => aiwgGatesIn(config));
  return gates instanceof GatewrightError ? refuse('policy-invalid', `${AIWG_CONFIG}: ${gates.message}`) : gates;
}

/** `--policy`, else the policy file in `tree`. A folder without commits has no trusted policy file. */
export async function loadGovernance(session: Session, tree: FileTree, committed: boolean): Promise<Governance> {
  try {
    const [file] = committed ? tree(POLICY_FILE) : [];
    const bytes = session.givenPolicy?.bytes ?? (await file?.read(LIMITS.documentBytes));
    const where = session.givenPolicy ? 'The --policy file' : `${POLICY_FILE} at the trusted commit`;
    const document = bytes && parseBytes(bytes, where);
    const aiwgGates = committed ? await aiwgGatesOf(tree) : undefined;
    const own = parsePolicy(document, where);
    const policy = aiwgGates ? withMoreGates(own, aiwgGates) : own;
    const digest = bytes ? digestOf(document ?? {}) : null;
    const governance = await govern(session, tree, policy, digest).catch(asRefusal);
    if (!(governance instanceof GatewrightError)) return { ...governance, aiwgGates };
    if (governance.code !== 'pack-unknown' || !session.givenPolicy) throw governance;
    const tried = await govern(session, withFilesAdded(tree, session.givenPolicy.packFiles), policy, digest);
    return { ...tried, aiwgGates, uncommittedFloors: tried.floorFiles.filter((path) => tree(path).length === 0) };
  } catch (error) {
    const { code, message } = asRefusal(error);
    if (code === 'git-failed') throw error;
    const problem = new GatewrightError(
      'policy-invalid',
      code === 'policy-invalid' ? message : `The policy does not load (${code}): ${message}`,
    );
    return { ...(await govern(session, tree, {}, null)), problem };
  }
}
