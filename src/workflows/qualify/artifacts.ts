import { isAbsolute, join } from 'node:path';
import { decodeJson } from '../../core/decode.js';
import { attempt, GatewrightError } from '../../core/errors.js';
import { dig, isObject } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { readBounded, realPath, statOf } from '../../host/files.js';
import { digestOfBytes, sameJson } from '../../integrity/digest.js';
import { type ArtifactLimits, checkGateArtifacts } from '../../qualification/gate-artifacts.js';
import { ARTIFACT_FLAGS, deriveGates, type RunManifest } from '../../qualification/gates.js';
import { PRIVACY_FLAG, scannedClean, withPrivacyFlag } from '../../qualification/privacy.js';
import type { Profile } from '../../qualification/profile.js';

export const ARTIFACT_VERSION = 'decision-qualification-artifact/v1';
export const MAX_ARTIFACT_BYTES = 4 * 1024 * 1024;

/** The artifact's content, or why it cannot be trusted. No part of its path may be a link. */
function reread(root: string, path: string, digest: string, most: number): object | string {
  const absolute = join(realPath(root), path);
  if (isAbsolute(path) || path.split(/[\\/]/).includes('..') || realPath(absolute) !== absolute) return 'unsafe-path';
  const stats = statOf(absolute);
  if (!stats?.isFile()) return stats ? 'not-file' : 'missing';
  if (stats.size > most) return 'too-large';
  const bytes = readBounded(absolute, path, most);
  if (digestOfBytes(bytes) !== digest) return 'digest-mismatch';
  const content = attempt(() => decodeJson(bytes, path));
  return isObject(content) && !(content instanceof GatewrightError) ? content : 'invalid-artifact';
}

export function verifyQualificationArtifacts(
  { runId, evidence }: RunManifest,
  artifactRoot: string,
): { caseId: string; verified: boolean; reason?: string }[] {
  return evidence.map(({ caseId, outcome, artifact, digest, testEvidenceIds = [] }) => {
    const content = reread(artifactRoot, artifact, digest, MAX_ARTIFACT_BYTES);
    if (typeof content === 'string') return { caseId, verified: false, reason: content };
    const identity = { schemaVersion: ARTIFACT_VERSION, runId, caseId, outcome, testEvidenceIds };
    const matches = Object.entries(identity).every(([key, value]) => sameJson(dig(content, key), value));
    return matches ? { caseId, verified: true } : { caseId, verified: false, reason: 'invalid-artifact' };
  });
}

export function verifyQualificationGateArtifacts(
  manifest: RunManifest,
  artifactRoot: string,
  limits?: ArtifactLimits,
): { flag: string; verified: boolean; reason?: string }[] {
  const read = Object.entries(manifest.gateArtifacts ?? {}).map(
    ([flag, { artifact, digest }]) =>
      [
        flag,
        ARTIFACT_FLAGS.some((known) => known === flag)
          ? reread(artifactRoot, artifact, digest, LIMITS.documentBytes)
          : 'unknown-flag',
      ] as const,
  );
  const { accepted } = checkGateArtifacts(
    Object.fromEntries(read.filter(([, content]) => typeof content !== 'string')),
    manifest,
    limits,
  );
  return read.map(([flag, content]) =>
    flag in accepted
      ? { flag, verified: true }
      : { flag, verified: false, reason: typeof content === 'string' ? content : 'invalid-artifact' },
  );
}

/** The file that backs a run's flags, so that editing them in a manifest between the phases shows. */
export const flagsArtifactOf = ({ runId, evidenceFlags }: RunManifest) => ({
  path: `${runId}/gates/evidence-flags.json`,
  content: { schemaVersion: 'decision-qualification-flags/v1', runId, flags: Object.entries(evidenceFlags).sort() },
});

export const artifactText = (content: unknown): string => `${JSON.stringify(content)}\n`;

/** The second phase: re-reads every artifact, drops what does not verify, and only then derives the gates. */
export function evaluateExecutedQualification(
  run: RunManifest,
  {
    artifactRoot,
    profile,
    limits,
  }: { artifactRoot: string; profile?: Profile | undefined; limits?: ArtifactLimits | undefined },
) {
  const verification = verifyQualificationArtifacts(run, artifactRoot);
  const gateVerification = verifyQualificationGateArtifacts(run, artifactRoot, limits);
  const isOnDisk = (flagged: RunManifest) => {
    const { path, content } = flagsArtifactOf(flagged);
    return typeof reread(artifactRoot, path, digestOfBytes(artifactText(content)), MAX_ARTIFACT_BYTES) !== 'string';
  };
  // A scan after the run stands in for the one that the runner made.
  const rescanned = scannedClean(run);
  const flagsVerified = isOnDisk(run) || (rescanned !== undefined && isOnDisk(withPrivacyFlag(run, !rescanned)));
  const manifest: RunManifest = {
    ...withPrivacyFlag(run, flagsVerified && run.evidenceFlags[PRIVACY_FLAG] === true),
    evidence: run.evidence.map((entry, at) => ({
      ...entry,
      executable: entry.executable && verification[at]?.verified === true,
    })),
    gateArtifacts: Object.fromEntries(
      Object.entries(run.gateArtifacts ?? {}).filter((_, at) => gateVerification[at]?.verified),
    ),
  };
  const complete = sameJson(run.cases.map(({ id }) => id).sort(), run.evidence.map(({ caseId }) => caseId).sort());
  const hashesVerified =
    complete && flagsVerified && [...verification, ...gateVerification].every(({ verified }) => verified);
  return {
    manifest,
    verification,
    gateVerification,
    hashesVerified,
    report: deriveGates(manifest, profile, hashesVerified),
  };
}
