import { refuse } from '../core/errors.js';
import { dig } from '../core/json.js';
import { quote } from '../core/text.js';
import type { BuiltIns } from '../packs/provider.js';
import type { Columns } from './columns.js';
import type { EvidenceRule, Policy } from './policy.js';
import { evidenceRules } from './policy.js';

// What the policy lets count as evidence. What it fixes for a provider, no argument may replace or add to.

export interface EvidenceArguments {
  evidence?: string[] | undefined;
  baseline?: string[] | undefined;
  run?: string[] | undefined;
  columns?: Columns | undefined;
}

/** What a call will read, settled before anything runs. */
export interface EvidencePlan {
  providers: string[];
  /** The policy's rules for the providers that the gates read. */
  rules: ReadonlyMap<string, EvidenceRule>;
  commands: string[];
  columns: Columns;
  /** The caller chose how rows are read. */
  mapped: boolean;
}

/** Something that would feed a provider. `namedFor` lists the providers whose `files` lead to it, through links too. */
export type Offer =
  | { kind: 'file'; path: string; namedFor: readonly string[] }
  | { kind: 'output'; command: string; path: string; namedFor: readonly string[] }
  | { kind: 'baseline'; path: string }
  | { kind: 'metrics' };

const fixesCandidate = (rule: EvidenceRule | undefined) => Boolean(rule?.files ?? rule?.run);

/** The providers that the policy expects results for from this command. */
export const providersOwed = ({ rules }: EvidencePlan, command: string): string[] =>
  [...rules].filter(([, rule]) => rule.run?.includes(command)).map(([provider]) => provider);

/** The offer as a refusal names it, or undefined if it may feed the provider. */
function refusedAs(plan: EvidencePlan, provider: string, offer: Offer): string | undefined {
  const rule = plan.rules.get(provider);
  if (offer.kind === 'baseline') return rule?.baseline ? `the baseline ${quote(offer.path)}` : undefined;
  if (!fixesCandidate(rule)) return undefined;
  if (offer.kind === 'metrics') return '"metrics"';
  if (offer.namedFor.includes(provider)) return undefined;
  if (offer.kind === 'file') return `the file ${quote(offer.path)}`;
  return providersOwed(plan, offer.command).length > 0 ? undefined : `the command ${quote(offer.command)}`;
}

/** The one rule that admits evidence. */
export function requireAdmitted(plan: EvidencePlan, providers: readonly string[], offer: Offer): void {
  for (const provider of providers) {
    const what = refusedAs(plan, provider, offer);
    if (what)
      refuse(
        'evidence-fixed',
        `The policy fixes the evidence for ${provider}, so ${what} cannot be used. Leave it out; the server finds the evidence itself.`,
      );
  }
}

/** The policy's own columns, if it has any. */
export function policyColumns(policy: Policy, builtIns: BuiltIns): Columns | undefined {
  const provider = builtIns.find(({ readsColumns }) => readsColumns);
  return provider && evidenceRules(policy).get(provider.id)?.columns;
}

export function planEvidence(
  policy: Policy,
  builtIns: BuiltIns,
  providers: string[],
  args: EvidenceArguments,
): EvidencePlan {
  const rules = new Map([...evidenceRules(policy)].filter(([provider]) => providers.includes(provider)));
  const rowProvider = builtIns.find(({ readsColumns }) => readsColumns)?.id ?? '';
  const rowRule = rules.get(rowProvider);
  // Columns decide what a row means, so choosing them would rewrite the policy's files and baseline.
  const pinned = fixesCandidate(rowRule) || rowRule?.baseline !== undefined;
  const fixed = policyColumns(policy, builtIns) ?? (pinned ? {} : undefined);
  const [chosen] = Object.entries(args.columns ?? {}).find(([name, value]) => dig(fixed, name) !== value) ?? [];
  if (fixed && chosen)
    refuse(
      'evidence-fixed',
      `The policy fixes the evidence for ${rowProvider}, so columns.${chosen} cannot be used. Leave it out; a person sets evidence.evals.columns in the policy.`,
    );
  const commands = [...new Set([...[...rules.values()].flatMap((rule) => rule.run ?? []), ...(args.run ?? [])])];
  return { providers, rules, commands, columns: fixed ?? args.columns ?? {}, mapped: chosen !== undefined };
}
