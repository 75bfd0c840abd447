import * as z from 'zod';
import { own } from '../../core/json.js';
import { sortedSet } from '../../core/order.js';
import { quote, shellWord } from '../../core/text.js';
import type { Measured } from '../../evidence/measure.js';
import { hexOf } from '../../integrity/digest.js';
import { formatOf, type SignedRecord } from '../../integrity/signed-record.js';
import type { Advice } from '../../verdict/advice.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { rowsOf } from '../../verdict/rows.js';
import type { Workspace } from '../../workspace/workspace.js';

const SHOWN_GATES = 20;
const NAMED_BYTES = 2_400;

/** Test names and item ids, by finding code or metric. They stay in the local store and out of the signed record. */
export type ItemNames = Record<string, string[]>;
const namesSchema = z.object({
  format: z.literal(formatOf('item-names')),
  names: z.record(z.string(), z.array(z.string())),
});

export async function storeItemNames(
  { store }: Workspace,
  report: string,
  { losses, culprits }: Measured,
): Promise<ItemNames> {
  const names = Object.fromEntries(Object.entries({ ...culprits, ...losses }).filter(([, list]) => list.length > 0));
  if (Object.keys(names).length > 0)
    await store.put('item-names', hexOf(report), namesSchema, { format: formatOf('item-names'), names });
  return names;
}

export async function itemNamesOf({ store }: Workspace, report: string): Promise<ItemNames> {
  return (await store.get('item-names', hexOf(report), namesSchema))?.names ?? {};
}

export function failedGates({ report, floorRows }: Evaluation): string[] {
  return sortedSet(
    [...report.gateEvidence, ...floorRows]
      .filter(({ status, kind }) => status === 'fail' && kind !== 'upstream-ceiling')
      .map(({ gateId }) => gateId),
  );
}

function listNames(names: readonly string[] = [], most: number): string {
  const shown: string[] = [];
  for (const name of names.slice(0, most)) if (shown.join().length < NAMED_BYTES) shown.push(quote(name));
  return names.length === 0
    ? ''
    : ` See ${shown.join(', ')}${names.length > shown.length ? ' and more (read_report with section "items")' : ''}.`;
}

/** The command for a person, with the flags that make it find the same store and policy. */
export function approvalAdvice({ session: { settings } }: Workspace, report: string): string {
  const flags = [
    settings.state && '--state',
    settings.policy && '--policy',
    settings.trustedRef && '--trusted-ref',
  ].filter(Boolean);
  const command = `gatewright approve ${shellWord(report)}`;
  return `Stop and ask a person to review this, and to run \`${command}\` in the workspace${flags.length > 0 ? ` with the server's ${flags.join(' and ')}` : ''}. Then call again.`;
}

export function summariseEvaluation(
  workspace: Workspace,
  { digest, body: evaluation }: SignedRecord<Evaluation>,
  advice: readonly Advice[],
  names: ItemNames,
) {
  const { decision, provenance, needsHuman, preregistered, context, report, findings, attempts } = evaluation;
  const rows = rowsOf(evaluation);
  const count = (status: string) => rows.filter((row) => row.status === status).length;
  const next = [
    ...findings.map(({ code, message, remedy }) => `${message}${listNames(own(names, code), 40)} ${remedy}`),
    ...advice.map(({ text, metric }) => text + listNames(own(names, metric ?? ''), 5)),
    // Last, since a failed gate is the agent's to fix before a person's time is taken.
    ...(needsHuman ? [approvalAdvice(workspace, digest)] : []),
  ];
  if (report.ceilings.bindingCeiling !== 'PROMOTE')
    next.push(`The binding's ceiling is ${report.ceilings.bindingCeiling}, so no evidence can give a better decision.`);
  if (decision !== 'PROMOTE' && next.length === 0)
    next.push(
      'No gate over evidence passed. Name packs and the result files that they read; inspect_evidence says which packs fit a file.',
    );
  return {
    decision,
    report: digest,
    uri: `gatewright://reports/${digest}`,
    binding: report.binding.digest,
    provenance,
    needsHuman,
    preregistered,
    attempt: attempts.length > 0 ? Math.max(...attempts.map(({ attempt }) => attempt)) : undefined,
    trusted: context.trusted ?? undefined,
    base: context.base ?? undefined,
    counts: { pass: count('pass'), fail: count('fail'), insufficient: count('insufficient') },
    gates: rows.slice(0, SHOWN_GATES),
    findings: findings.map(({ code }) => code),
    notApplicable: evaluation.notApplicable.map(({ id }) => id),
    approvals: evaluation.approvals,
    next,
  };
}
