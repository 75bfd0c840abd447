import { refuse } from '../core/errors.js';
import type { Columns } from '../policy/columns.js';
import { type EvidenceRule, evidenceRules } from '../policy/policy.js';
import type { Workspace } from '../workspace/workspace.js';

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
  rules: [string, EvidenceRule][];
  commands: string[];
  columns: Columns;
  /** The caller chose how rows are read. */
  mapped: boolean;
}

export const fixesCandidate = (rule: EvidenceRule | undefined): boolean => Boolean(rule?.files ?? rule?.run);

export function refuseFixed(provider: string, what: string): never {
  return refuse(
    'evidence-fixed',
    `The policy fixes the evidence for ${provider}, so ${what} cannot be used. Leave it out; the server finds the evidence itself.`,
  );
}

export function planEvidence({ policy }: Workspace, providers: string[], args: EvidenceArguments): EvidencePlan {
  const rules = [...evidenceRules(policy)].filter(([provider]) => providers.includes(provider));
  const evals = evidenceRules(policy).get('evals/v1');
  // Columns decide what a row means, so choosing them would rewrite the policy's files and baseline.
  const pinned = providers.includes('evals/v1') && (fixesCandidate(evals) || evals?.baseline);
  const fixed = evals?.columns ?? (pinned ? {} : undefined);
  const given = Object.entries(args.columns ?? {}).filter(([name, value]) =>
    Object.entries(fixed ?? {}).every(([other, set]) => other !== name || set !== value),
  );
  if (fixed && given.length > 0)
    refuse(
      'evidence-fixed',
      `The policy fixes the evidence for evals/v1, so columns.${given[0]?.[0]} cannot be used. Leave it out; a person sets evidence.evals.columns in the policy.`,
    );
  const commands = [...new Set([...rules.flatMap(([, rule]) => rule.run ?? []), ...(args.run ?? [])])];
  return { providers, rules, commands, columns: fixed ?? args.columns ?? {}, mapped: given.length > 0 };
}
