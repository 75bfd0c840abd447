import * as z from 'zod';
import { refuse } from '../../core/errors.js';
import { own } from '../../core/json.js';
import { parseAs } from '../../core/schema.js';
import { plural, quote, quoteSome } from '../../core/text.js';
import type { Collection } from '../../evidence/collection.js';
import { type Losses, lookalikeWarnings, type Measured, measure } from '../../evidence/measure.js';
import { isMeasuredSource } from '../../evidence/tables/coverage.js';
import { type Metrics, type Section, sectionSchema } from '../../gates/metrics.js';
import { matcher } from '../../host/paths.js';
import { digestOf } from '../../integrity/digest.js';
import { metricsReadBy, type ResolvedBinding } from '../../packs/resolve.js';
import { evidenceRules } from '../../policy/policy.js';
import type { Finding, Grant } from '../../verdict/finding.js';
import type { Approvals } from '../../workspace/approvals.js';
import { runBundleProvider } from '../../workspace/governance/bundle-providers.js';
import { readDocument } from '../../workspace/records.js';
import { changedLines } from '../../workspace/scan/changed-lines.js';
import type { Change } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import { fixesCandidate, refuseFixed } from '../evidence-plan.js';
import { ASK_A_PERSON } from '../workspace-findings.js';

const assertedSchema = z.strictObject({
  providers: z.record(z.string(), sectionSchema.partial({ version: true, sourceDigest: true })),
  references: z.record(z.string(), z.unknown()).optional(),
});
export type AssertedMetrics = z.infer<typeof assertedSchema>;

export async function readAssertedMetrics(
  workspace: Workspace,
  argument: unknown,
  { binding }: ResolvedBinding,
): Promise<AssertedMetrics> {
  const { value, where } = await readDocument(workspace, argument, 'metrics');
  const asserted = parseAs(assertedSchema, value, 'metrics-invalid', where);
  for (const id of Object.keys(asserted.providers)) {
    if (!binding.spec.metricProviders.some((pin) => pin.id === id))
      refuse('metrics-invalid', `No gate here reads the provider ${quote(id)}.`);
    if (workspace.providers.has(id))
      refuse('metrics-invalid', `Only the output of ${id} itself is accepted. Pass its records as evidence.`);
    if (fixesCandidate(evidenceRules(workspace.policy).get(id))) refuseFixed(id, '"metrics"');
  }
  return asserted;
}

interface Inputs {
  resolved: ResolvedBinding;
  collection: Collection;
  changes: readonly Change[] | undefined;
  approvals: Approvals;
  asserted: AssertedMetrics | undefined;
  signal: AbortSignal;
}

/** One section for each pinned provider, holding only the metrics that gates read. */
export async function deriveMetrics(
  workspace: Workspace,
  { resolved, collection, changes, approvals, asserted, signal }: Inputs,
): Promise<{ metrics: Metrics; measured: Measured }> {
  const { session, policy, base } = workspace;
  const wanted = metricsReadBy([...resolved.packs, ...(resolved.floors?.floors ?? []).map(({ pack }) => pack)]);
  const excluded = matcher(evidenceRules(policy).get('coverage/v1')?.exclude ?? []);
  const diffable = wanted.get('coverage/v1')?.has('changed-line-coverage') && base && changes;
  const changed =
    diffable && session.git
      ? await changedLines(
          session.git,
          diffable,
          (path) => isMeasuredSource(path, collection.candidate.coverage) && !excluded(path),
        )
      : undefined;
  const measured = measure(collection, {
    wanted,
    changed,
    isApproved: (code, name) => approvals.cover({ code, name }),
  });
  const providers: Record<string, Section> = {};
  for (const { recordsDigest, ...pin } of resolved.binding.spec.metricProviders) {
    const { id, ...identity } = pin;
    const bundled = workspace.providers.get(id);
    const records = collection.records.get(id);
    const claimed = own(asserted?.providers, id);
    if (claimed && measured.metrics.has(id))
      refuse('metrics-invalid', `${id} has both result files and asserted metrics. Pass only the files.`);
    const computed = Object.entries(measured.metrics.get(id) ?? {}).filter(([name]) => wanted.get(id)?.has(name));
    providers[id] =
      bundled && records
        ? await runBundleProvider(bundled, records, session.now(), signal)
        : {
            ...identity,
            ...(recordsDigest && { recordsDigest: digestOf(records ?? []) }),
            metrics: Object.fromEntries(computed),
            ...claimed,
          };
  }
  return { metrics: { providers, ...(asserted?.references && { references: asserted.references }) }, measured };
}

const LOSSES: Record<keyof Losses, (count: number) => string> = {
  'test-missing': (count) => `The baseline has ${plural(count, 'test')} that the candidate lacks.`,
  'test-skipped': (count) => `The candidate skips ${plural(count, 'test')} that the baseline ran.`,
  'item-missing': (count) => `The baseline has ${plural(count, 'item')} that the candidate lacks.`,
};

export const itemGrants = (code: string, names: readonly string[]): Grant[] => names.map((name) => ({ code, name }));

export function lossFindings(losses: Losses): Finding[] {
  return (['test-missing', 'test-skipped', 'item-missing'] as const)
    .filter((code) => losses[code].length > 0)
    .map((code) => ({
      code,
      outcome: 'HOLD',
      message: LOSSES[code](losses[code].length),
      remedy: ASK_A_PERSON,
      needsHuman: true,
      itemsDigest: digestOf(losses[code]),
    }));
}

export function evidenceWarnings(
  { files, warnings }: Collection,
  providers: readonly string[],
  slices: readonly string[],
): string[] {
  const unread = files
    .filter(({ provider, format }) => format !== 'records' && !providers.includes(provider))
    .map(({ path }) => path);
  const chosen = files
    .filter(({ role, origin }) => role === 'baseline' && origin === 'workspace')
    .map(({ path }) => path);
  return [
    ...(unread.length > 0
      ? [
          `No gate reads ${quoteSome(unread)}, so the decision says nothing of it. inspect_evidence names the packs that would.`,
        ]
      : []),
    ...(chosen.length > 0
      ? [`The baseline ${quoteSome(chosen)} comes from the workspace, not from the trusted commit.`]
      : []),
    ...lookalikeWarnings(slices),
    ...warnings,
  ];
}
