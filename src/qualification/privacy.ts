import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { firstRepeat } from '../core/order.js';
import { base64Cores } from '../core/text.js';

const SURFACES = ['stdout', 'stderr', 'test-report', 'trace', 'receipt', 'snapshot', 'export', 'thrown-error'];

export interface Capture {
  surface: string;
  content: string | Uint8Array;
}

const percentDecoded = (text: string): string =>
  text.replace(/(?:%[\dA-Fa-f]{2})+/g, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());

const jsonUnescaped = (text: string): string =>
  text.replace(/\\(?:u[\dA-Fa-f]{4}|["\\/bfnrt])/g, (sequence) => JSON.parse(`"${sequence}"`));

/** Finds a canary raw, JSON-escaped, URL-encoded or in base64. The content is decoded, since encoders differ in what they escape. */
export function canaryFinder(canaries: readonly string[]): (content: string | Uint8Array) => boolean {
  const encoded = canaries.flatMap((canary) => base64Cores(Buffer.from(canary))).filter((core) => core.length >= 4);
  const shows = (text: string) => {
    // Encoders wrap base64 into lines.
    const unwrapped = text.replace(/\r?\n/g, '');
    return canaries.some((canary) => text.includes(canary)) || encoded.some((core) => unwrapped.includes(core));
  };
  return (content) => {
    const text = typeof content === 'string' ? content : Buffer.from(content).toString();
    const once = jsonUnescaped(text);
    // A log line often holds JSON inside JSON, and a form writes a space as a plus.
    return [...new Set([text, once, jsonUnescaped(once)])].some(
      (view) => shows(view) || shows(percentDecoded(view)) || shows(percentDecoded(view.replaceAll('+', ' '))),
    );
  };
}

export function scanQualificationPrivacy(
  captures: readonly Capture[],
  canaries: readonly string[],
): { clean: boolean; missing: string[]; affected: string[] } {
  const surfaces = captures.map(({ surface }) => surface);
  if (canaries.length === 0 || canaries.includes(''))
    refuse('privacy-invalid', 'A privacy scan needs canaries, and none may be empty.');
  if (
    firstRepeat(surfaces) ||
    surfaces.some((surface) => !SURFACES.includes(surface) && surface !== 'activity-record')
  ) {
    refuse('privacy-invalid', `Each capture needs its own surface among ${SURFACES.join(', ')} and activity-record.`);
  }
  if (captures.some(({ content }) => typeof content !== 'string' && !(content instanceof Uint8Array)))
    refuse('privacy-invalid', "Each capture's content must be text or bytes.");
  const leaks = canaryFinder(canaries);
  const missing = SURFACES.filter((surface) => !surfaces.includes(surface));
  const affected = captures.filter(({ content }) => leaks(content)).map(({ surface }) => surface);
  return { clean: missing.length === 0 && affected.length === 0, missing, affected };
}

export const PRIVACY_FLAG = 'privacy-scan-clean';

interface Flagged {
  evidenceFlags: Record<string, boolean>;
}

/** The sets of flags whose privacy flag came from a scan. They are frozen, and a copy is not among them. */
const scanned = new WeakSet<object>();

export function withPrivacyFlag<Run extends Flagged>(manifest: Run, clean: boolean): Run {
  const evidenceFlags = Object.freeze({ ...manifest.evidenceFlags, [PRIVACY_FLAG]: clean });
  scanned.add(evidenceFlags);
  return { ...manifest, evidenceFlags };
}

/** What the scan found, or undefined where the flag is only the caller's word. */
export const scannedClean = ({ evidenceFlags }: Flagged): boolean | undefined =>
  scanned.has(evidenceFlags) ? evidenceFlags[PRIVACY_FLAG] : undefined;

/** The manifest with `privacy-scan-clean` from a scan of these captures. Captures or canaries that cannot be scanned give false. */
export function withQualificationPrivacyScan<Run extends Flagged>(
  manifest: Run,
  captures: readonly Capture[],
  canaries: readonly string[],
): Run {
  const scan = attempt(() => scanQualificationPrivacy(captures, canaries));
  return withPrivacyFlag(manifest, !(scan instanceof GatewrightError) && scan.clean);
}
