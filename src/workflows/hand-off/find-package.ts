import { posix } from 'node:path';
import { asRefusal, attempt, GatewrightError, refuse } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { distinctBy, groupBy, sortedSet } from '../../core/order.js';
import { DIGEST_PATTERN } from '../../core/schema.js';
import { label, quote, quoteSome } from '../../core/text.js';
import { type ExecutionPackage, SOURCE_KEY } from '../../execution-package/package.js';
import type { OpenedPackage } from '../../execution-package/verify.js';
import { openOwnPackage, openPackage } from '../../execution-package/verify.js';
import { expand } from '../../host/find-files.js';
import { OWN_FOLDER } from '../../host/paths.js';
import { hexOf } from '../../integrity/digest.js';
import { openEnvelope } from '../../integrity/envelope.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { recordIn } from '../../integrity/signed-record.js';
import { digestIn, readDocument, readRecord, storedRecord } from '../../workspace/records.js';
import { trustOf } from '../../workspace/signers.js';
import { unorderedPackages } from '../../workspace/stored/upgrade.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Checkout } from '../verify/genuine.js';

const KIND = 'execution-package';

/** A package from the store needs no key, and neither does an exported copy of one that the store has. */
export async function readPackage(workspace: Workspace, argument: unknown): Promise<OpenedPackage> {
  const now = workspace.session.now();
  if (await digestIn(workspace, argument))
    return openOwnPackage(await readRecord(workspace, argument, 'package'), undefined, now);
  const { value } = await readDocument(workspace, argument, 'package', LIMITS.recordBytes);
  const opened = attempt(() => openPackage(value, trustOf(workspace), now));
  if (!(opened instanceof GatewrightError)) return opened;
  const copy = opened.code === 'key-unknown' ? attempt(() => recordIn(openEnvelope(value))) : undefined;
  const stored = copy && !(copy instanceof GatewrightError) && (await storedRecord(workspace, copy.digest, [KIND]));
  if (!stored) throw opened;
  return openOwnPackage(stored, undefined, now);
}

const buildsOf = (featureId: string) => `packages ${featureId}`;

/** A package holds no time, so the store keeps the order in which a feature's were built. */
export async function logBuilt({ store }: Workspace, { digest, body }: SignedRecord<ExecutionPackage>): Promise<void> {
  await store.reserve(buildsOf(body.featureId), digest);
}

export interface KnownPackage {
  record: SignedRecord;
  /** What names it to a tool: its digest, or the path of a file that only the workspace has. */
  name: string;
}

/** Enough of a feature's builds to find its newest package, and any fork beside it. */
const RECENT_BUILDS = 24;

/** Some stored packages, and the exported ones that a trusted key signed. One that cannot be read hides no other. */
async function knownPackages(workspace: Workspace, keys: readonly string[]): Promise<KnownPackage[]> {
  const known = new Map<string, KnownPackage>();
  for (const key of keys) {
    const record = await storedRecord(workspace, `sha256:${key}`, [KIND]).catch(asRefusal);
    if (record instanceof GatewrightError) workspace.warnings.push(`A package is passed over. ${record.message}`);
    else if (record) known.set(key, { record, name: record.digest });
  }
  for (const { path } of expand(workspace, `${OWN_FOLDER}/packages/*.json`)) {
    if (known.has(posix.basename(path).split('.')[0] ?? '')) continue;
    const record = await readRecord({ ...workspace, cwd: '' }, path, 'package').catch(asRefusal);
    if (record instanceof GatewrightError)
      workspace.warnings.push(`${label(path, 200)} is passed over (${record.code}).`);
    else if (record.kind === KIND) known.set(hexOf(record.digest), { record, name: path });
  }
  return [...known.values()];
}

/** A feature's recent packages, the newest first. Where the store has no order of its builds, they are sought in `others`. */
async function recentPackages(
  workspace: Workspace,
  featureId: string,
  others: readonly string[],
): Promise<KnownPackage[]> {
  const order = await workspace.store.holders(buildsOf(featureId));
  const recent = order.filter((holder) => DIGEST_PATTERN.test(holder)).slice(-RECENT_BUILDS);
  const known = await knownPackages(workspace, order.length > 0 ? recent.map(hexOf) : others);
  const versionOf = ({ record }: KnownPackage) => Number(record.body.packageVersion ?? 1);
  return known
    .filter(({ record: { body } }) => body.featureId === featureId && body.workspaceId === workspace.id)
    .sort((a, b) => order.indexOf(b.record.digest) - order.indexOf(a.record.digest) || versionOf(b) - versionOf(a));
}

const parentsOf = ({ record: { body } }: KnownPackage): unknown[] => [body.previous, body.joined].flat();

/** Those of some packages that none of the others continues. */
function leavesOf(all: readonly KnownPackage[]): KnownPackage[] {
  const continued = new Set(all.flatMap(parentsOf));
  return all.filter(({ record }) => !continued.has(record.digest));
}

/** A feature's packages that no other continues, the newest first. */
export const latestPackages = async (workspace: Workspace, featureId: string): Promise<KnownPackage[]> =>
  leavesOf(await recentPackages(workspace, featureId, []));

const isOfSource = ({ record }: KnownPackage, sourceState: string) =>
  dig(record.body, 'bindings', 'sourceState', SOURCE_KEY) === sourceState;

async function packagesByFeature(workspace: Workspace): Promise<KnownPackage[][]> {
  const all = await knownPackages(workspace, await workspace.store.backend.keys(KIND));
  const ours = all.filter(({ record }) => record.body.workspaceId === workspace.id);
  return [...groupBy(ours, ({ record }) => String(record.body.featureId)).values()];
}

/** Of some packages of one feature, the newest, if there is any. */
async function newestOf({ store }: Workspace, some: readonly KnownPackage[]): Promise<KnownPackage[]> {
  const order = some[0] ? await store.holders(buildsOf(String(some[0].record.body.featureId))) : [];
  return leavesOf(some)
    .sort((a, b) => order.indexOf(b.record.digest) - order.indexOf(a.record.digest))
    .slice(0, 1);
}

/** For each feature, its newest package of one source. */
export async function packagesOfSource(workspace: Workspace, sourceState: string): Promise<KnownPackage[]> {
  const newest: KnownPackage[] = [];
  for (const some of await packagesByFeature(workspace))
    newest.push(
      ...(await newestOf(
        workspace,
        some.filter((one) => isOfSource(one, sourceState)),
      )),
    );
  return newest;
}

/** The newest package of each feature that had one at a commit in this checkout's history. */
export async function packagesBegun(workspace: Workspace): Promise<KnownPackage[]> {
  const newest: KnownPackage[] = [];
  for (const some of await packagesByFeature({ ...workspace, warnings: [] }))
    for (const one of distinctBy(some, ({ record }) => String(record.body.commit)))
      if (await isMerged(workspace, one)) {
        newest.push(...(await newestOf(workspace, some)));
        break;
      }
  return newest;
}

/** The other ends of the work that a package belongs to. A plan that was begun afresh is no fork of the old one. */
export async function forksOf(workspace: Workspace, featureId: string, digest: string): Promise<KnownPackage[]> {
  const all = await recentPackages({ ...workspace, warnings: [] }, featureId, []);
  const family = new Set<unknown>([digest]);
  for (let size = 0; size < family.size; ) {
    size = family.size;
    for (const one of all) {
      const line = [one.record.digest, ...parentsOf(one).filter(Boolean)];
      if (line.some((member) => family.has(member))) for (const member of line) family.add(member);
    }
  }
  return leavesOf(all).filter(({ record }) => record.digest !== digest && family.has(record.digest));
}

/** Whether the commit that a package was built at is in this checkout's history. */
export async function isMerged({ head, session: { git } }: Workspace, { record }: KnownPackage): Promise<boolean> {
  const commit = typeof record.body.commit === 'string' ? await git?.commit(record.body.commit) : undefined;
  return commit !== undefined && head !== undefined && (await git?.mergeBase(commit, head)) === commit;
}

/** The newest package of the source at hand, or else of a commit in its history, or else of all. */
export async function packageAtHand({ workspace, source }: Checkout, featureId: string): Promise<string> {
  const all = await recentPackages(workspace, featureId, await unorderedPackages(workspace.store));
  const [newest] = leavesOf(all);
  if (!newest) {
    const known = await knownPackages(workspace, await workspace.store.backend.keys(KIND));
    const features = sortedSet(known.map(({ record }) => String(record.body.featureId)));
    return refuse(
      'record-not-found',
      `There is no package of the feature ${quote(featureId)}. ${features.length > 0 ? `There are ${quoteSome(features, 12)}.` : "Check that --state is the sender's, or pass an exported package."}`,
    );
  }
  const forks = new Set((await forksOf(workspace, featureId, newest.record.digest)).map(({ record }) => record.digest));
  const [exact] = leavesOf(all.filter((one) => isOfSource(one, source.digest)));
  if (exact) return exact.name;
  for (const leaf of leavesOf(all).filter((one) => one === newest || forks.has(one.record.digest)))
    if (await isMerged(workspace, leaf)) return leaf.name;
  return newest.name;
}
