import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { checkShape, own, PROTOTYPE_KEYS } from '../core/json.js';
import { sortedSet } from '../core/order.js';
import { parseAs } from '../core/schema.js';
import { quote, quoteSome } from '../core/text.js';
import { digestOf } from '../integrity/digest.js';
import { trustRootSchema } from '../integrity/trust-root.js';
import { columnsSchema } from '../packs/columns.js';
import { projectFloorsSchema, resolveProjectFloors } from '../packs/floors.js';
import { floorNameSchema } from '../packs/named-pack.js';
import { grantsSchema } from './grants.js';
import type { QualificationPlan } from './qualification.js';
import { commandsOfPlan, qualificationPlanSchema } from './qualification.js';
import { sensitivityPolicySchema } from './sensitivity.js';

export const POLICY_FILE = 'gatewright.yaml';
/** The provider whose commands experiments run, and the one that needs only its commands' exits. */
export const TESTS_PROVIDER = 'tests/v1';
export const EXITS_PROVIDER = 'commands/v1';

/** What an execution package is bound to, besides the source. */
export const BINDING_NAMES = [
  'policy',
  'skillLock',
  'context',
  'dataAccess',
  'effectPlan',
  'verificationPlan',
  'destination',
  'capability',
  'budget',
  'evidence',
] as const;

export type BindingName = (typeof BINDING_NAMES)[number];

const path = z
  .string()
  .min(1)
  .max(1024)
  .refine(
    (text) => !/^!?(\/|[A-Za-z]:)|(^|\/)\.\.(\/|$)/.test(text),
    'expected a path relative to the workspace root, without ".."',
  )
  .refine((text) => !/\\\w/.test(text), 'write paths with forward slashes');
const paths = z.array(path);
/** YAML reads `3` and `true` as a number and a boolean, where a command line means the text. */
const word = z.union([z.string(), z.number(), z.boolean()]);

const commandSchema = z.strictObject({
  argv: z.array(word).min(1),
  cwd: path.optional(),
  env: z.record(z.string(), word).optional(),
  outputs: paths.optional(),
  /** A file to keep the command's standard output in, which is then one of its outputs. */
  stdout: path.optional(),
  /** The test runner that it starts, where `argv` does not show that. */
  runner: z.string().optional(),
  /** Arguments that make a test runner stop at its first failure, in place of those that we know for it. */
  bailArgs: z.array(word).optional(),
  timeoutSeconds: z.number().positive().max(86_400).optional(),
  okExitCodes: z.array(z.int()).min(1).optional(),
});

const valueSchema = z
  .strictObject({
    file: path,
    /** RFC 6901. A step that is `*` takes every member. */
    pointer: z.string().regex(/^(\/.*)?$/s, 'expected a JSON pointer, such as /size'),
    take: z.enum(['max', 'min', 'sum', 'mean']).optional(),
    unit: z.string().max(40).optional(),
    higherIsBetter: z.boolean().optional(),
  })
  .refine(
    ({ pointer, take }) => take || !pointer.split('/').includes('*'),
    'a pointer with a * step needs "take": max, min, sum or mean',
  );

export type NamedValue = z.infer<typeof valueSchema>;

const evidenceSchema = z.strictObject({
  values: z.record(floorNameSchema, valueSchema).optional(),
  files: paths.min(1).optional(),
  run: z.array(z.string()).min(1).optional(),
  baseline: paths.min(1).optional(),
  columns: columnsSchema.optional(),
  /** Changed files that need no coverage or, for tests, no probes. */
  exclude: paths.optional(),
  /** The test side: tests, their helpers and fixtures, and the runner's configuration. */
  testFiles: paths.min(1).optional(),
  /** Commands that run before the tests, on every tree. */
  prepare: z.array(z.string()).optional(),
  /** Ignored files that tests need, which are copied into scratch trees. */
  share: paths.optional(),
  grant: grantsSchema.optional(),
  maxProbes: z.int().min(0).max(200).optional(),
  probeSeconds: z.number().positive().optional(),
  /** How many probes may run at once. */
  parallel: z.int().min(1).max(32).optional(),
});

/** A section whose entries are all commented out reads as null. */
const section = <S extends z.ZodType>(schema: S) => z.preprocess((value) => value ?? undefined, schema.optional());

export const policySchema = z.strictObject({
  version: z.literal(1).optional(),
  workspaceId: z.string().min(1).max(200).optional(),
  gates: section(projectFloorsSchema),
  protect: section(paths),
  provenance: z.enum(['file', 'executed']).optional(),
  commands: section(z.record(z.string().regex(/^\w[\w.:-]{0,99}$/), commandSchema)),
  evidence: section(z.record(z.string(), evidenceSchema)),
  bundles: section(paths),
  trustRoot: section(trustRootSchema),
  preregistration: z.enum(['optional', 'required']).optional(),
  intent: z.enum(['optional', 'required', 'commits']).optional(),
  approvals: section(
    z.strictObject({
      /** The server may ask the person at the agent's client. */
      elicitation: z.boolean().optional(),
      /** The logins whose review of a pull request counts in CI. */
      reviewers: z.array(z.string().regex(/^@?[\w-]+$/, 'expected the login of a person, not of a team')).optional(),
    }),
  ),
  retries: z.enum(['count', 'spend-alpha', 'sequential']).optional(),
  audit: section(z.strictObject({ allow: paths.optional() })),
  packages: section(z.strictObject({ bindings: z.partialRecord(z.enum(BINDING_NAMES), paths) })),
  release: section(
    z.strictObject({
      requires: z
        .array(z.union([z.enum(['package', 'audit']), z.strictObject({ qualification: z.string() })]))
        .optional(),
    }),
  ),
  sensitivity: section(sensitivityPolicySchema),
  qualification: section(z.record(z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/), qualificationPlanSchema)),
});

export type Policy = z.infer<typeof policySchema>;
export type Command = z.infer<typeof commandSchema>;
export type EvidenceRule = z.infer<typeof evidenceSchema>;

/** `tests` stands for `tests/v1`. The files of a rule's values are among its files. */
export function evidenceRules(policy: Policy): Map<string, EvidenceRule> {
  const withValueFiles = (rule: EvidenceRule) =>
    rule.values
      ? { ...rule, files: sortedSet([...(rule.files ?? []), ...Object.values(rule.values).map(({ file }) => file)]) }
      : rule;
  return new Map(
    Object.entries(policy.evidence ?? {}).map(([name, rule]) => [
      name.includes('/') ? name : `${name}/v1`,
      withValueFiles(rule),
    ]),
  );
}

export function commandNamed(policy: Policy, name: string): Command {
  const known = Object.keys(policy.commands ?? {});
  return (
    own(policy.commands, name) ??
    refuse(
      'command-unknown',
      `The policy has no command ${quote(name)}. ${known.length > 0 ? `It has ${quoteSome(known, 12)}.` : 'A person adds one under "commands".'}`,
    )
  );
}

export function parsePolicy(document: unknown, where: string): Policy {
  checkShape(document, where, PROTOTYPE_KEYS);
  const policy = parseAs(policySchema, document ?? {}, 'policy-invalid', where);
  resolveProjectFloors(policy);
  for (const [provider, { run = [], prepare = [], testFiles }] of evidenceRules(policy)) {
    for (const name of prepare) commandNamed(policy, name);
    const silent = run.find((name) => outputsOf(commandNamed(policy, name)).length === 0);
    if (silent !== undefined && provider !== EXITS_PROVIDER && provider !== TESTS_PROVIDER)
      refuse(
        'policy-invalid',
        `${where}: the command ${quote(silent)} supplies evidence, so it needs "outputs" or "stdout".`,
      );
    if (testFiles && (provider !== TESTS_PROVIDER || run.length === 0))
      refuse(
        'policy-invalid',
        `${where}: "testFiles" belongs under evidence.tests, beside the "run" that names the test command.`,
      );
  }
  const others = [
    policy.sensitivity?.evaluator ?? [],
    Object.values(policy.qualification ?? {}).flatMap(commandsOfPlan),
  ];
  for (const name of others.flat()) commandNamed(policy, name);
  for (const part of policy.release?.requires ?? [])
    if (typeof part === 'object') planNamed(policy, part.qualification);
  return policy;
}

/**
 * The keys, floors aside, that decide a verdict. One that is not set leaves no trace in their digest, so a new key can
 * join this list without outdating any record. For the same reason no key has a default.
 */
export const RULE_KEYS = [
  'protect',
  'provenance',
  'commands',
  'evidence',
  'preregistration',
  'retries',
  'audit',
  'intent',
  'approvals',
] as const satisfies readonly (keyof Policy)[];

export function rulesDigestOf(policy: Policy): string {
  const rules = RULE_KEYS.filter((key) => policy[key] !== undefined).map((key) => [key, policy[key]]);
  // A floor's columns say what its metrics mean, and no comparison of gates would show that they changed.
  const columns = policy.gates?.floors?.flatMap((floor) => (floor.columns ? [[floor.name, floor.columns]] : [])) ?? [];
  return digestOf(Object.fromEntries([...rules, ...(columns.length > 0 ? [['floorColumns', columns]] : [])]));
}

export const spendsAlpha = ({ retries }: Policy): boolean => retries === 'spend-alpha' || retries === 'sequential';

export const outputsOf = ({ outputs = [], stdout }: Command): string[] =>
  stdout === undefined ? outputs : [...new Set([...outputs, stdout])];

export const outputPatterns = (policy: Policy): string[] => Object.values(policy.commands ?? {}).flatMap(outputsOf);

export const baselinePatterns = (policy: Policy): string[] =>
  [...evidenceRules(policy).values()].flatMap((rule) => rule.baseline ?? []);

export const namesReviewers = (policy: Policy): boolean =>
  policy.trustRoot?.keys.some((key) => key.purposes.includes('approval')) === true;

/** A qualification plan, with a digest that also covers the commands that it runs. */
export function planNamed(policy: Policy, name: string): { plan: QualificationPlan; digest: string } {
  const plan =
    own(policy.qualification, name) ??
    refuse(
      'plan-unknown',
      `The policy has no qualification plan ${quote(name)}. It has ${quoteSome(Object.keys(policy.qualification ?? {})) || 'none'}.`,
    );
  return { plan, digest: digestOf([plan, commandsOfPlan(plan).map((command) => commandNamed(policy, command))]) };
}

export const mayElicit = (policy: Policy): boolean => policy.approvals?.elicitation === true && !namesReviewers(policy);

/** Logins are the same in any letter case. */
export const listsReviewer = (policy: Policy, login: string): boolean =>
  policy.approvals?.reviewers?.some((listed) => listed.replace('@', '').toLowerCase() === login.toLowerCase()) === true;
