import * as z from 'zod';
import type { JsonObject } from '../core/json.js';
import type { Policy } from '../policy/policy.js';
import type { Approvals } from '../verdict/approvals.js';
import type { Finding } from '../verdict/finding.js';
import { finding } from '../verdict/finding.js';
import type { SealedPlan } from './plan.js';

// What a package asks of those who take it on, beyond its tasks.

const termSchema = z.strictObject({
  term: z.string(),
  was: z.union([z.string(), z.number()]),
  /** How a later value may differ without asking less. */
  keep: z.enum(['same', 'at-most', 'at-least']),
});
type Term = z.infer<typeof termSchema>;

/** A term that asks less than an earlier package did. `now` is null where it is gone. */
export const loosenedTermSchema = termSchema.extend({ now: termSchema.shape.was.nullable() });
export type LoosenedTerm = z.infer<typeof loosenedTermSchema>;

const REASONING = ['medium', 'high', 'xhigh'];

function* termsIn(plan: SealedPlan): Generator<Term> {
  const same = (term: string, was = ''): Term => ({ term, was, keep: 'same' });
  const named = JSON.stringify;
  for (const { requirementId, acceptanceCriteria, priority = 'must' } of plan.requirements) {
    const id = named(requirementId);
    for (const criterion of [acceptanceCriteria].flat())
      yield same(`${named(criterion.trim().replace(/\s+/g, ' '))} in the requirement ${id}`);
    if (priority === 'must') yield same(`the priority "must" of the requirement ${id}`);
  }
  for (const { gateId, command, evidenceRequired } of plan.gates ?? []) {
    yield same(`the gate ${named(gateId)}`, command);
    if (evidenceRequired) yield same(`the need for evidence of the gate ${named(gateId)}`);
  }
  for (const id of plan.approvalRequirements ?? []) yield same(`the approval ${named(id)}`);
  for (const id of plan.requiredCapabilities ?? []) yield same(`the capability ${named(id)}`);
  for (const { artifactId, digest } of plan.dataPolicies ?? [])
    yield same(`the data policy ${named(artifactId)}`, digest);
  for (const { role, capabilities, minimumContextTokens, reasoning } of plan.roleRequirements ?? []) {
    for (const id of capabilities) yield same(`the capability ${named(id)} of the role ${named(role)}`);
    yield { term: `the context of the role ${named(role)}`, was: minimumContextTokens, keep: 'at-least' };
    yield {
      term: `the reasoning level of the role ${named(role)}`,
      was: REASONING.indexOf(reasoning) + 1,
      keep: 'at-least',
    };
  }
  const { maxAttempts, escalateAfter } = plan.onGateFailure ?? {};
  for (const [name, was] of Object.entries({ ...plan.budgets, maxAttempts, escalateAfter }))
    if (was !== undefined) yield { term: `the budget ${name}`, was, keep: 'at-most' };
  if (plan.workClaimRequirement?.mode === 'exclusive')
    yield same('the exclusive work claim', plan.workClaimRequirement.scopeDigest);
  for (const { criterionId, requirementIds, verificationRefs } of plan.completionCriteria ?? [])
    for (const id of [...requirementIds, ...verificationRefs])
      yield same(`${named(id)} in the criterion ${named(criterionId)}`);
  // One more glob can bring in another task's new test, so even adding to them asks less.
  for (const { taskId, tests, run = [], packs = [] } of plan.tasks) {
    if (tests) yield same(`the proof of task ${named(taskId)}`, tests.join(', '));
    for (const check of [...run, ...packs]) yield same(`the check ${named(check)} of task ${named(taskId)}`);
  }
}

function isKept({ was, keep }: Term, now: Term['was'] | null): boolean {
  if (now === null) return false;
  if (keep === 'same') return now === was;
  return keep === 'at-most' ? now <= was : now >= was;
}

/** Every term that a plan drops or loosens. One that an earlier package loosened stays listed until it is restored. */
export function loosenedTerms(
  earlier: SealedPlan & { loosened?: LoosenedTerm[] | undefined },
  plan: SealedPlan,
): LoosenedTerm[] {
  const byName = (terms: Iterable<Term>) => new Map([...terms].map((one) => [one.term, one]));
  const current = byName(termsIn(plan));
  return [...byName([...termsIn(earlier), ...(earlier.loosened ?? [])]).values()]
    .map((term) => ({ ...term, now: current.get(term.term)?.was ?? null }))
    .filter((term) => !isKept(term, term.now));
}

export const describeLoosened = ({ term, was, now }: LoosenedTerm): string =>
  now === null ? `${term} is dropped` : `${term} goes from ${JSON.stringify(was)} to ${JSON.stringify(now)}`;

/** The terms as the next agent is told them. Undefined if there are none. */
export function termsOf(content: Pick<SealedPlan, (typeof TERM_FIELDS)[number]>): JsonObject | undefined {
  const stated = TERM_FIELDS.filter((field) => Object.keys(content[field] ?? {}).length > 0);
  return stated.length > 0 ? Object.fromEntries(stated.map((field) => [field, content[field]])) : undefined;
}

const TERM_FIELDS = [
  'gates',
  'approvalRequirements',
  'budgets',
  'roleRequirements',
  'requiredCapabilities',
  'dataPolicies',
  'workClaimRequirement',
  'onGateFailure',
  'completionCriteria',
] as const;

/** The policy command that a package's gate stands for: by its command line or its name. The gate's own id says nothing of what runs. */
export function commandFor({ commands = {} }: Policy, { command }: { command: string }): string | undefined {
  const words = command.trim().split(/\s+/).join(' ');
  return Object.entries(commands).find(([name, { argv }]) => [name, argv.join(' ')].includes(words))?.[0];
}

/** The loosened terms that no person has accepted. */
export function loosenedFindings(
  { featureId, loosened = [] }: { featureId: string; loosened?: LoosenedTerm[] | undefined },
  approvals: Approvals,
): Finding[] {
  const grants = loosened
    .map((one) => ({ code: 'terms-loosened', name: describeLoosened(one), version: featureId }))
    .filter((grant) => !approvals.cover(grant));
  return grants.length > 0
    ? [
        finding(
          'terms-loosened',
          grants.map(({ name }) => name),
          { grants },
        ),
      ]
    : [];
}
