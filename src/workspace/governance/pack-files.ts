import { posix } from 'node:path';
import * as z from 'zod';
import { parseBytes } from '../../core/documents.js';
import { asRefusal, attempt, GatewrightError, refuse } from '../../core/errors.js';
import { installedPath } from '../../core/installed.js';
import { LIMITS } from '../../core/limits.js';
import { parseAs, versionSchema } from '../../core/schema.js';
import { label } from '../../core/text.js';
import { readBounded } from '../../host/files.js';
import type { FileTree, TreeFile } from '../../host/git/file-tree.js';
import type { Catalog } from '../../packs/compose.js';
import { providerReviewSchema } from '../../packs/floors.js';
import type { GatePack } from '../../packs/pack.js';
import { PACK_FOLDER, PACK_SUFFIX } from '../../packs/pack.js';
import type { BuiltIns, Provider } from '../../packs/provider.js';
import { parentsFirst, parseGatePack, Registry, vouchFor } from '../../packs/registry.js';

/** A pack with the file that it came from, or the reason why that file did not load. */
export interface PackFile {
  path: string;
  pack: GatePack | GatewrightError;
}

export const innerPath = z
  .string()
  .min(1)
  .refine((path) => !/^\/|\\|:|(^|\/)\.\.(\/|$)/.test(path), 'expected a relative path inside the bundle');

export const manifestSchema = z.looseObject({
  id: z.string().regex(/^[a-z0-9][a-z0-9._-]*$/),
  type: z.enum(['framework', 'addon', 'extension']),
  gatePacks: z.array(innerPath).optional(),
  entry: z.looseObject({ gatePacks: innerPath.optional() }).optional(),
  gateProviders: z
    .array(
      z.strictObject({
        id: z.string().regex(/^[a-z0-9][\w.-]*\/v\d+$/),
        version: versionSchema,
        description: z.string(),
        module: innerPath.endsWith('.mjs'),
        review: providerReviewSchema.optional(),
        reviewFile: innerPath.optional(),
      }),
    )
    .optional(),
});
export type Manifest = z.infer<typeof manifestSchema>;

const parsed = new Map<string, GatePack | GatewrightError>();

async function parseFile(file: TreeFile): Promise<GatePack | GatewrightError> {
  const key = `${file.version} ${file.path}`;
  const known = parsed.get(key);
  if (known) return known;
  const name = label(file.path, 200);
  const pack = await file
    .read(LIMITS.packBytes)
    .then((bytes) => parseGatePack(parseBytes(bytes, name), name))
    .catch(asRefusal);
  if (parsed.size > 20_000) parsed.clear();
  parsed.set(key, pack);
  return pack;
}

/** Loads the packs below a path. Where a pack lies decides its namespace; what it claims does not. */
export async function packsIn(tree: FileTree, path: string, prefixes: readonly string[]): Promise<PackFile[]> {
  const files = attempt(() => tree(path));
  if (files instanceof GatewrightError) return [{ path, pack: files }];
  const found: PackFile[] = [];
  for (const file of files.filter((candidate) => PACK_SUFFIX.test(candidate.path))) {
    const pack = await parseFile(file);
    const foreign =
      !(pack instanceof GatewrightError) && !prefixes.some((prefix) => pack.metadata.id.startsWith(prefix));
    found.push({
      path: file.path,
      pack: foreign
        ? new GatewrightError(
            'pack-impersonation',
            `A pack here needs an id that starts with ${prefixes[0]}, not ${pack.metadata.id}.`,
          )
        : pack,
    });
  }
  return found;
}

let shipped: PackFile[] | undefined;

export function shippedPacks(): PackFile[] {
  const read = (): GatePack[] =>
    JSON.parse(readBounded(installedPath('dist', 'packs.json'), 'of shipped packs', LIMITS.documentBytes).toString());
  shipped ??= read().map((pack) => ({ path: '(shipped)', pack: vouchFor(pack) }));
  return shipped;
}

export async function manifestIn(tree: FileTree, folder: string): Promise<Manifest | undefined> {
  const path = posix.join(folder, 'manifest.json');
  const [file] = tree(path);
  return file && parseAs(manifestSchema, parseBytes(await file.read(LIMITS.packBytes), path), 'manifest-invalid', path);
}

export async function bundlePacks(
  tree: FileTree,
  folder: string,
  manifest: Manifest,
  prefix: string,
): Promise<PackFile[]> {
  const packFolder = posix.join(folder, manifest.entry?.gatePacks ?? PACK_FOLDER).replace(/\/$/, '');
  const files = await packsIn(tree, packFolder, [prefix]);
  if (!manifest.gatePacks) return files;
  if (files.some(({ path }) => path === packFolder)) return files;
  const stem = (path: string) => path.replace(PACK_SUFFIX, '');
  return manifest.gatePacks.map((name) => {
    const places = [packFolder, folder].map((parent) => stem(posix.join(parent, name)));
    return (
      files.find(({ path }) => places.includes(stem(path))) ?? {
        path: posix.join(packFolder, name),
        pack: new GatewrightError('file-not-found', 'The manifest lists this pack, but there is no such file.'),
      }
    );
  });
}

/** A `--pack-dir` is a pack file, a folder of packs or a bundle. Its packs are always `project:` packs. */
export async function unverifiedPacks(
  tree: FileTree,
  path: string,
  knownBundles: ReadonlyMap<string, string | undefined>,
): Promise<PackFile[]> {
  try {
    const manifest = PACK_SUFFIX.test(path) ? undefined : await manifestIn(tree, path);
    if (!manifest)
      return tree(path).length > 0
        ? await packsIn(tree, path, ['project:'])
        : refuse('file-not-found', 'This --pack-dir holds no file.');
    if (!knownBundles.has(manifest.id)) return await bundlePacks(tree, path, manifest, 'project:');
    return knownBundles.get(manifest.id) === path
      ? []
      : refuse('pack-impersonation', `This manifest claims the id of the bundle ${manifest.id}, which lies elsewhere.`);
  } catch (error) {
    return [{ path, pack: asRefusal(error) }];
  }
}

export interface LoadedCatalog {
  catalog: Catalog;
  /** The file of each pack, by id. */
  files: ReadonlyMap<string, string>;
  problems: { file: string; id?: string | undefined; code: string; message: string }[];
}

/** One bad pack is reported with its file, and hides no other. Of two packs with one id, the earlier stands. */
export function buildCatalog(
  packFiles: readonly PackFile[],
  builtIns: BuiltIns,
  providers: readonly Provider[],
): LoadedCatalog {
  const registry = new Registry(builtIns, [], providers);
  const files = new Map<string, string>();
  const problems: LoadedCatalog['problems'] = [];
  const report = (file: string, { code, message }: GatewrightError, id?: string) =>
    problems.push({ file: label(file, 200), id, code, message });
  const loaded = packFiles.flatMap(({ path, pack }) => {
    if (!(pack instanceof GatewrightError)) return [{ path, pack }];
    report(path, pack);
    return [];
  });
  for (const { path, pack } of parentsFirst(loaded, (entry) => entry.pack)) {
    const result = attempt(() => Registry.add(registry, pack));
    if (result instanceof GatewrightError) report(path, result, pack.metadata.id);
    else if (!files.has(pack.metadata.id)) files.set(pack.metadata.id, path);
  }
  return { catalog: Registry.catalogOf(registry), files, problems };
}
