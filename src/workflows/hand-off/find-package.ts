import { posix } from 'node:path';
import { asRefusal, attempt, GatewrightError, refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { sortedSet } from '../../core/order.js';
import { DIGEST_PATTERN } from '../../core/schema.js';
import { label, quote, quoteSome } from '../../core/text.js';
import type { ExecutionPackage } from '../../execution-package/package.js';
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
const RECENT_BUILDS = 8;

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

/** A feature's packages that no other continues, the newest first. It looks among its recent builds, or else in `others`. */
export async function latestPackages(
  workspace: Workspace,
  featureId: string,
  others: readonly string[] = [],
): Promise<KnownPackage[]> {
  const order = await workspace.store.holders(buildsOf(featureId));
  const known = await knownPackages(
    workspace,
    order.length > 0
      ? order
          .filter((holder) => DIGEST_PATTERN.test(holder))
          .slice(-RECENT_BUILDS)
          .map(hexOf)
      : others,
  );
  const all = known.filter(({ record: { body } }) => body.featureId === featureId && body.workspaceId === workspace.id);
  const continued = new Set(all.map(({ record }) => record.body.previous));
  const versionOf = ({ record }: KnownPackage) => Number(record.body.packageVersion ?? 1);
  return all
    .filter(({ record }) => !continued.has(record.digest))
    .sort((a, b) => order.indexOf(b.record.digest) - order.indexOf(a.record.digest) || versionOf(b) - versionOf(a));
}

export async function newestPackage(workspace: Workspace, featureId: string): Promise<string> {
  const [newest, ...others] = await latestPackages(workspace, featureId, await unorderedPackages(workspace.store));
  if (!newest) {
    const all = await knownPackages(workspace, await workspace.store.backend.keys(KIND));
    const features = sortedSet(all.map(({ record }) => String(record.body.featureId)));
    return refuse(
      'record-not-found',
      `There is no package of the feature ${quote(featureId)}. ${features.length > 0 ? `There are ${quoteSome(features, 12)}.` : "Check that --state is the sender's, or pass an exported package."}`,
    );
  }
  const forks = others.filter(
    ({ record }) => record.body.previous !== undefined && record.body.previous === newest.record.body.previous,
  );
  if (forks.length > 0)
    workspace.warnings.push(
      `${forks[0]?.name} continues the same package, and its progress is not in this one. Once its code is merged, list its tasks under "completed".`,
    );
  return newest.name;
}
