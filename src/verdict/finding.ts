import * as z from 'zod';
import { own } from '../core/json.js';
import { digestSchema } from '../core/schema.js';
import { canonicalJson } from '../integrity/digest.js';
import type { Entry } from './catalogue/entry.js';
import { EVIDENCE_FINDINGS } from './catalogue/evidence.js';
import { EXPERIMENT_FINDINGS } from './catalogue/experiments.js';
import { RELEASE_FINDINGS } from './catalogue/release.js';
import { STUDY_FINDINGS } from './catalogue/study.js';
import { WORKSPACE_FINDINGS } from './catalogue/workspace.js';

/** One exact thing that a person can accept: a path with its content before and after, an item id, a report. */
export const grantSchema = z.strictObject({ code: z.string(), name: z.string(), version: z.string().optional() });
export type Grant = z.infer<typeof grantSchema>;

export const grantKey = (grant: Grant): string => canonicalJson(grant);

/** Something the server observed, outside the gates, that keeps a decision from PROMOTE. */
export const findingSchema = z.strictObject({
  code: z.string(),
  outcome: z.enum(['HOLD', 'ROLLBACK']),
  message: z.string(),
  remedy: z.string(),
  needsHuman: z.boolean(),
  grants: z.array(grantSchema).optional(),
  /** Item ids stay out of signed records. This is the digest of their grants, which the local store keeps. */
  itemsDigest: digestSchema.optional(),
  /** The version in each of those grants. */
  itemsVersion: z.string().optional(),
});

export type Finding = z.infer<typeof findingSchema>;

/** Every finding, by the heading that docs/codes.md gives it. */
export const FINDINGS_BY_HEADING = {
  'The workspace': WORKSPACE_FINDINGS,
  'Commands and evidence': EVIDENCE_FINDINGS,
  Experiments: EXPERIMENT_FINDINGS,
  Studies: STUDY_FINDINGS,
  Releases: RELEASE_FINDINGS,
};

const FINDINGS = {
  ...WORKSPACE_FINDINGS,
  ...EVIDENCE_FINDINGS,
  ...EXPERIMENT_FINDINGS,
  ...STUDY_FINDINGS,
  ...RELEASE_FINDINGS,
};

export type FindingCode = keyof typeof FINDINGS;
type Details = { [Code in FindingCode]: (typeof FINDINGS)[Code] extends Entry<infer Detail> ? Detail : never };
const ENTRIES: { [Code in FindingCode]: Entry<Details[Code]> } = FINDINGS;

/** `scope` is what an approval of the finding would cover. */
export function finding<Code extends FindingCode>(
  code: Code,
  detail: Details[Code],
  scope: Pick<Finding, 'grants' | 'itemsDigest' | 'itemsVersion'> = {},
): Finding {
  const { outcome, approvable, message, remedy, remedyFor }: Entry<Details[Code]> = ENTRIES[code];
  return {
    code,
    outcome: typeof outcome === 'function' ? outcome(detail) : outcome,
    message: message(detail),
    remedy: remedyFor?.(detail) ?? remedy,
    needsHuman: approvable === true,
    ...scope,
  };
}

/** Whether the agent can clear a finding without a person. */
export function isAgentsToMend({ code, needsHuman }: Finding): boolean {
  const known: Record<string, Pick<Entry<never>, 'cause' | 'mendable'>> = FINDINGS;
  return !needsHuman || own(known, code)?.mendable === true;
}
