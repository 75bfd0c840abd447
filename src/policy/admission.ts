import { refuse } from '../core/errors.js';
import { dig } from '../core/json.js';
import { quote, quoteSome } from '../core/text.js';
import type { Columns } from '../packs/columns.js';
import type { ComposedPack } from '../packs/compose.js';
import type { FloorEntry } from '../packs/floors.js';
import type { BuiltIns } from '../packs/provider.js';
import { splitMetric } from '../packs/provider.js';
import { metricsReadBy } from '../packs/resolve.js';
import type { EvidenceRule, Policy } from './policy.js';
import { EXITS_PROVIDER, evidenceRules } from './policy.js';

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
  /** They run first, and their failure is the tests'. */
  prepare: string[];
  commands: string[];
  /** The providers of samples, where every added row moves a bound. */
  sampled: string[];
  columns: Columns;
  /** The caller chose how rows are read. */
  mapped: boolean;
}

/** Something that would feed a provider. `namedFor` lists the providers whose `files` lead to it, through links too. */
export type Offer =
  | { kind: 'file'; path: string; namedFor: readonly string[] }
  | { kind: 'output'; command: string; path: string; namedFor: readonly string[] }
  | { kind: 'baseline'; path: string; hasBaseRun?: boolean }
  | { kind: 'metrics' };

const fixesCandidate = (rule: EvidenceRule | undefined) => Boolean(rule?.files ?? rule?.run);

/** The providers that the policy expects results for from this command. */
export const providersOwed = ({ rules }: EvidencePlan, command: string): string[] =>
  [...rules]
    .filter(([provider, rule]) => provider !== EXITS_PROVIDER && rule.run?.includes(command))
    .map(([provider]) => provider);

/**
 * A command's outputs count for the providers that name the command or the file. Where the policy says nothing of a
 * provider, coverage and findings may come along with another provider's run, but samples may not.
 */
function mayFeed(
  plan: EvidencePlan,
  provider: string,
  { command, namedFor }: Extract<Offer, { kind: 'output' }>,
): boolean {
  const rule = plan.rules.get(provider);
  const owed = providersOwed(plan, command);
  if (owed.includes(provider)) return true;
  const strayRows = owed.length > 0 && plan.sampled.includes(provider);
  if (namedFor.includes(provider)) return !(strayRows && rule?.run);
  return !fixesCandidate(rule) && !strayRows;
}

/** The offer as a refusal names it, or undefined if it may feed the provider. */
function refusedAs(plan: EvidencePlan, provider: string, offer: Offer): string | undefined {
  const rule = plan.rules.get(provider);
  if (offer.kind === 'baseline')
    return rule?.baseline || offer.hasBaseRun ? `the baseline ${quote(offer.path)}` : undefined;
  if (offer.kind === 'output')
    return mayFeed(plan, provider, offer) ? undefined : `the command ${quote(offer.command)}`;
  if (!fixesCandidate(rule)) return undefined;
  if (offer.kind === 'metrics') return '"metrics"';
  return offer.namedFor.includes(provider) ? undefined : `the file ${quote(offer.path)}`;
}

export const admits = (plan: EvidencePlan, provider: string, offer: Offer): boolean =>
  refusedAs(plan, provider, offer) === undefined;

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
  const sampled = providers.filter((id) => !builtIns.find((builtIn) => builtIn.id === id)?.pooledOnly);
  const prepare = [...new Set([...rules.values()].flatMap((rule) => rule.prepare ?? []))];
  return {
    providers,
    rules,
    prepare,
    commands: commands.filter((name) => !prepare.includes(name)),
    sampled,
    columns: fixed ?? args.columns ?? {},
    mapped: chosen !== undefined,
  };
}

/** A floor's name must pick a value that the policy defines, and its columns must be of rows that its pack reads. */
export function requireKnownName(
  policy: Policy,
  builtIns: BuiltIns,
  { name, columns }: FloorEntry,
  pack: ComposedPack,
): void {
  const read = builtIns.filter(({ id }) => metricsReadBy([pack]).has(id));
  if (
    columns &&
    !(
      read.length > 0 &&
      [...metricsReadBy([pack]).keys()].every((id) => read.some((one) => one.id === id && one.readsColumns))
    )
  )
    refuse('floors-invalid', `Floor ${name}: "columns" is only for a pack that reads eval results.`);
  for (const { id } of read.filter(({ takesNames }) => takesNames)) {
    const defined = Object.keys(evidenceRules(policy).get(id)?.values ?? {});
    if (name ? !defined.includes(name) : defined.length !== 1)
      refuse(
        'floors-invalid',
        `A floor on numbers needs a "name" from evidence.numbers.values, which has ${quoteSome(defined) || 'none'}.`,
      );
  }
}

/** By the name of each floor that has its own, the columns that it reads rows with. */
export function viewsOf(
  policy: Policy,
  builtIns: BuiltIns,
  wanted: ReadonlyMap<string, ReadonlySet<string>>,
): Record<string, Columns> {
  const names = [...wanted.values()].flatMap((metrics) => [...metrics].map((metric) => splitMetric(metric).name));
  const floors = policy.gates?.floors?.filter(({ name, columns }) => columns && names.includes(name)) ?? [];
  return Object.fromEntries(
    floors.map(({ name, columns }) => [name, { ...policyColumns(policy, builtIns), ...columns }]),
  );
}
