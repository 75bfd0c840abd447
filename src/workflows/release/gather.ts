import { dig, type JsonObject, own } from '../../core/json.js';
import { sortBy } from '../../core/order.js';
import type { RecordKind, SignedRecord } from '../../integrity/signed-record.js';
import type { Policy } from '../../policy/policy.js';
import type { Part } from '../../verdict/rules/release.js';
import { recordsOf } from '../../workspace/records.js';
import { packagesOfSource } from '../hand-off/find-package.js';
import type { Checkout } from '../verify/genuine.js';

export const PART_NAMES = ['audit', 'package', 'qualification'] as const;
export type PartName = 'report' | (typeof PART_NAMES)[number];

/** This source's newest record of a kind, for each value of `groupOf`. */
async function newestOfSource(
  { workspace, source }: Checkout,
  kind: RecordKind,
  time: string[],
  groupOf: (body: JsonObject) => unknown,
) {
  const all: SignedRecord[] = [];
  for await (const record of recordsOf(workspace, kind))
    if (dig(record.body, 'context', 'sourceState') === source.digest) all.push(record);
  const inOrder = sortBy(all, ({ body }) => String(dig(body, ...time)));
  return [...new Map(inOrder.map(({ digest, body }) => [groupOf(body), digest])).values()];
}

/** What the store has for this source besides its verdicts, whether or not the caller names it. */
export async function gathered(checkout: Checkout): Promise<[name: PartName, argument: string][]> {
  const { workspace, source } = checkout;
  const found: Partial<Record<PartName, string[]>> = {
    audit: await newestOfSource(checkout, 'audit', ['auditedAt'], () => ''),
    package: (await packagesOfSource(workspace, source.digest)).map(({ name }) => name),
    qualification: await newestOfSource(checkout, 'qualification', ['manifest', 'generatedAt'], (body) =>
      dig(body, 'plan', 'name'),
    ),
  };
  return PART_NAMES.flatMap((name) => (found[name] ?? []).map((argument): [PartName, string] => [name, argument]));
}

/** A part that nobody named gives way to a named one of its kind. If it went well, it holds nothing for being out of date. */
export function isBesideThePoint(part: Part, others: readonly Part[], policy: Policy): boolean {
  if (part.kind === 'unverified' || part.kind === 'evaluation') return false;
  if (part.kind === 'execution-package')
    return (
      (part.stale && part.pending.length === 0) ||
      others.some((other) => other.kind === part.kind && other.terms.featureId === part.terms.featureId && !other.stale)
    );
  if (part.kind === 'audit' && others.some(({ kind }) => kind === 'audit')) return true;
  // A plan that the policy no longer has cannot be run again.
  if (part.kind === 'qualification' && !own(policy.qualification, part.plan)) return true;
  return part.decision === 'PROMOTE' && (part.shortfalls.length > 0 || (part.kind === 'audit' && !part.fromBase));
}
