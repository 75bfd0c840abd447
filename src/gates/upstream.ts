import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { dig, own } from '../core/json.js';
import type { Outcome } from '../core/outcome.js';
import { countSchema, digestSchema, outcomeSchema, parseAs } from '../core/schema.js';
import { digestOf } from '../integrity/digest.js';

export const upstreamSchema = z.strictObject({ metadata: z.unknown(), digest: digestSchema });
export type Upstream = z.infer<typeof upstreamSchema>;

const present = z.unknown().refine((value) => value !== undefined);

const integritySchema = z.looseObject({
  sample_n: countSchema,
  uncertainty: present,
  paired_baseline: present,
  integrity_mode: z.string(),
  fresh_workspace_required: z.boolean(),
  fresh_workspace_verified: z.boolean(),
  integrity_state: z.string(),
  trusted_score_source: z.string(),
  compromise_labels: z.array(z.string()),
  weak_signal_reason: z.string().nullable(),
  release_gate: z.looseObject({ decision: outcomeSchema, reasons: z.array(z.string()) }),
});

export type IntegrityMetadata = z.infer<typeof integritySchema>;

const SCORE_SOURCES = {
  fresh: 'fresh-workspace',
  locked: 'locked-artifact-snapshot',
  'full-locked': 'full-locked-workspace',
};

function allowlistProblems(record: IntegrityMetadata): string[] {
  const source = own(SCORE_SOURCES, record.integrity_mode);
  const checks = {
    'integrity-not-verified': record.integrity_state !== 'verified',
    'integrity-mode-not-allowlisted': source === undefined,
    'untrusted-score-source': source !== undefined && source !== record.trusted_score_source,
    'fresh-workspace-unverified': record.fresh_workspace_required && !record.fresh_workspace_verified,
    'uncertainty-missing': record.uncertainty === null,
    'paired-baseline-missing': record.paired_baseline === null,
    'weak-signal': record.weak_signal_reason !== null,
    compromised: record.compromise_labels.length > 0,
    'insufficient-samples': record.sample_n === 0,
    'upstream-integrity-hold': record.release_gate.decision === 'HOLD',
    'upstream-integrity-rollback': record.release_gate.decision === 'ROLLBACK',
  };
  return Object.entries(checks)
    .filter(([, found]) => found)
    .map(([problem]) => problem);
}

export interface IntegrityCheck {
  decision: Outcome;
  problems: string[];
}

/** Applies the allowlist. A sign of compromise counts even in a record that is otherwise malformed. */
export function judgeIntegrity(metadata: unknown): IntegrityCheck {
  const parsed = integritySchema.safeParse(metadata);
  const problems = parsed.success ? allowlistProblems(parsed.data) : ['integrity-invalid'];
  const compromised =
    dig(metadata, 'compromise_labels', '0') !== undefined ||
    dig(metadata, 'integrity_state') === 'compromised' ||
    dig(metadata, 'release_gate', 'decision') === 'ROLLBACK';
  if (compromised) return { decision: 'ROLLBACK', problems };
  return { decision: problems.length > 0 ? 'HOLD' : 'PROMOTE', problems };
}

export const sealUpstream = (metadata: unknown): Upstream => ({ metadata, digest: digestOf(metadata) });

export function requireSealedUpstream(record: unknown): Upstream {
  const upstream = parseAs(upstreamSchema, record, 'upstream-invalid', 'The upstream record');
  if (digestOf(upstream.metadata) !== upstream.digest)
    refuse('upstream-invalid', 'The upstream record does not match its digest.');
  return upstream;
}

/** What the server saw, in the shape that the allowlist reads. */
export function serverIntegrity(seen: {
  filesRead: number;
  interval: boolean;
  baseline: boolean;
  decision: Outcome;
  findings: readonly { code: string; outcome: Outcome }[];
  subject: Record<string, unknown>;
}): IntegrityMetadata {
  return {
    sample_n: seen.filesRead,
    uncertainty: { applicable: seen.interval },
    paired_baseline: { applicable: seen.baseline },
    integrity_mode: 'locked',
    fresh_workspace_required: false,
    fresh_workspace_verified: false,
    integrity_state: 'verified',
    trusted_score_source: SCORE_SOURCES.locked,
    compromise_labels: seen.findings.filter(({ outcome }) => outcome === 'ROLLBACK').map(({ code }) => code),
    weak_signal_reason: null,
    release_gate: { decision: seen.decision, reasons: seen.findings.map(({ code }) => code) },
    subject: seen.subject,
  };
}
