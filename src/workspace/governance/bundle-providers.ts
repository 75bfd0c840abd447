import { posix } from 'node:path';
import * as z from 'zod';
import { decodeJson, decodeText } from '../../core/decode.js';
import { parseBytes } from '../../core/documents.js';
import { refuse } from '../../core/errors.js';
import { installedPath } from '../../core/installed.js';
import { mapValues } from '../../core/json.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { parseAs } from '../../core/schema.js';
import { label, quoteSome } from '../../core/text.js';
import { type Section, sectionMetricsSchema } from '../../gates/metrics.js';
import type { FileTree } from '../../host/git/file-tree.js';
import { runProcess } from '../../host/processes/process.js';
import type { QuickJsReply, QuickJsRequest } from '../../host/quickjs.js';
import { digestOf, digestOfBytes, hexOf } from '../../integrity/digest.js';
import { type ProjectFloors, providerReviewSchema } from '../../packs/floors.js';
import { metricKindSchema } from '../../packs/pack.js';
import type { Provider } from '../../packs/provider.js';
import type { Manifest } from './pack-files.js';

type Entry = NonNullable<Manifest['gateProviders']>[number];

/** A provider's code, pinned by its digest. */
interface PinnedCode {
  entry: string;
  modules: Record<string, string>;
  codeDigest: string;
}

export interface BundleProvider extends PinnedCode {
  descriptor: Provider;
}

const MAX_MODULES = 20;
const MAX_CODE_BYTES = 1024 * 1024;
const MAX_REVIEW_BYTES = 8 * 1024;

async function pinnedCodeOf(tree: FileTree, bundle: string, { id, module }: Entry): Promise<PinnedCode> {
  const entry = posix.normalize(module);
  const files = tree(posix.join(bundle, posix.dirname(entry))).filter(({ path }) => path.endsWith('.mjs'));
  if (files.length > MAX_MODULES) refuse('provider-oversize', `${id} has more than ${MAX_MODULES} modules.`);
  const read = await Promise.all(
    files.map(async (file) => ({ path: posix.relative(bundle, file.path), bytes: await file.read(LIMITS.packBytes) })),
  );
  if (read.reduce((sum, { bytes }) => sum + bytes.length, 0) > MAX_CODE_BYTES)
    refuse('provider-oversize', `${id} has more than ${formatBytes(MAX_CODE_BYTES)} of code.`);
  if (!read.some(({ path }) => path === entry))
    refuse('provider-invalid-module', `${id} has no module ${label(entry)}.`);
  const pins = read
    .map(({ path, bytes }) => ({ path, sha256: hexOf(digestOfBytes(bytes)) }))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  return {
    entry,
    modules: Object.fromEntries(read.map(({ path, bytes }) => [path, decodeText(bytes, path)])),
    codeDigest: digestOf({ externals: [], files: pins }),
  };
}

async function runInQuickJs(
  id: string,
  request: Omit<QuickJsRequest, 'memoryBytes' | 'deadlineMs'>,
  signal?: AbortSignal,
): Promise<unknown> {
  const deadlineMs = LIMITS.bundleSeconds * 1000;
  const result = await runProcess({
    argv: [process.execPath, installedPath('dist', 'quickjs.js')],
    cwd: installedPath('dist'),
    env: { TZ: 'UTC' },
    input: JSON.stringify({ ...request, memoryBytes: LIMITS.bundleMemoryBytes, deadlineMs } satisfies QuickJsRequest),
    timeoutMs: deadlineMs + 3_000,
    outputBytes: LIMITS.bundleOutputBytes,
    stopOnFlood: true,
    signal,
  });
  if (result.ending === 'timeout') refuse('provider-timeout', `${id} ran for more than ${LIMITS.bundleSeconds} s.`);
  if (result.ending === 'cancelled') refuse('cancelled', 'The call was cancelled.');
  if (result.exitCode !== 0) refuse('provider-budget-exceeded', `${id} went past its limits of memory or output.`);
  const reply = decodeJson(result.stdout, `The output of ${id}`) as QuickJsReply;
  return 'code' in reply ? refuse(reply.code, `${id}: ${label(reply.message, 200)}`) : reply.value;
}

const descriptionSchema = z.object({
  id: z.string(),
  version: z.string(),
  metrics: z.record(z.string(), z.object({ kind: metricKindSchema })),
});

/**
 * Loads a provider only if the operator enabled them and the policy allowlists this very code. A policy that is not
 * in effect allows nothing to run, so its providers are taken to have the `assumed` metrics.
 */
export async function loadBundleProvider(
  bundle: { tree: FileTree; folder: string; id: string },
  entry: Entry,
  trust: { enabled: boolean; allowlist: ProjectFloors['providers']; now: Date },
  assumed?: Provider['metrics'],
): Promise<BundleProvider> {
  const code = await pinnedCodeOf(bundle.tree, bundle.folder, entry);
  const { codeDigest } = code;
  const allowed = trust.allowlist?.find(
    (one) => one.bundleId === bundle.id && one.providerId === entry.id && one.codeDigest === codeDigest,
  );
  if (!allowed)
    refuse(
      'provider-unregistered',
      `${entry.id} is off. After reviewing its code, add bundleId ${bundle.id}, its providerId and codeDigest ${codeDigest} to gates.providers in the policy.`,
    );
  if (!trust.enabled && !assumed)
    refuse('provider-disabled', `${entry.id} is off, since the server was not started with --allow-bundle-providers.`);
  const [reviewFile] = entry.reviewFile ? bundle.tree(posix.join(bundle.folder, entry.reviewFile)) : [];
  const review =
    entry.review ??
    (reviewFile &&
      parseAs(
        providerReviewSchema,
        parseBytes(await reviewFile.read(MAX_REVIEW_BYTES), reviewFile.path),
        'provider-missing-attestation',
        reviewFile.path,
      ));
  if (entry.reviewFile && !review) refuse('provider-missing-attestation', `The review file of ${entry.id} is missing.`);
  if (
    [allowed, review ?? allowed].some(
      (one) => one.codeDigest !== codeDigest || Date.parse(one.reviewedAt) > trust.now.getTime(),
    )
  ) {
    refuse(
      'provider-attestation-mismatch',
      `A review of ${entry.id} is for other code than ${codeDigest}, or is dated in the future.`,
    );
  }
  const identity = { id: entry.id, version: entry.version, sourceDigest: codeDigest, codeDigest };
  if (assumed) return { ...code, descriptor: { ...identity, metrics: assumed } };
  const described = parseAs(
    descriptionSchema,
    await runInQuickJs(entry.id, { ...code, nowMs: 0, seed: 0 }),
    'provider-invalid-module',
    entry.id,
  );
  if (described.id !== entry.id || described.version !== entry.version)
    refuse('provider-invalid-module', `The module of ${entry.id} exports another id or version than its manifest.`);
  return { ...code, descriptor: { ...identity, metrics: mapValues(described.metrics, ({ kind }) => kind) } };
}

export async function runBundleProvider(
  provider: BundleProvider,
  records: readonly unknown[],
  now: Date,
  signal?: AbortSignal,
): Promise<Section> {
  const {
    entry,
    modules,
    codeDigest,
    descriptor: { id, version, sourceDigest },
  } = provider;
  const recordsDigest = digestOf(records);
  const seed = Number.parseInt(hexOf(digestOfBytes(codeDigest + recordsDigest)).slice(0, 8), 16);
  const output = await runInQuickJs(
    id,
    { entry, modules, records: JSON.stringify(records), nowMs: now.getTime(), seed },
    signal,
  );
  const { metrics } = parseAs(
    z.strictObject({ metrics: sectionMetricsSchema }),
    output,
    'provider-rejected',
    `The output of ${id}`,
  );
  const undeclared = Object.keys(metrics).filter((name) => !Object.hasOwn(provider.descriptor.metrics, name));
  if (undeclared.length > 0)
    refuse('provider-rejected', `${id} returned ${quoteSome(undeclared)}, which it does not declare under "metrics".`);
  return { version, sourceDigest, codeDigest, recordsDigest, metrics };
}
