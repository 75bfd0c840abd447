import type { ErrorCode } from '../core/error-codes/index.js';
import { refuse } from '../core/errors.js';
import { walkJson } from '../core/json.js';
import { label } from '../core/text.js';

const BANNED_KEYS = new Set(
  'provider providerId backend backendId model modelId session sessionId threadId turnId transcript credential secretValue providerToken token localPath absolutePath'.split(
    ' ',
  ),
);

const MACHINE_PATHS = [
  // Not part of a URL, a relative path or an HTTP route.
  /(?<![\w./~}\])*-]|\b(?:GET|HEAD|POST|PUT|PATCH|DELETE) )\/(?:home|Users|root|private|tmp|var|mnt|Volumes)\/\S/,
  /\b(?:cd|pushd) ["']?\/\w/,
  /(?<!\w)-[A-Za-z]\/(?:home|Users)\//,
  /(?<![\w/])[A-Za-z]:(?:\\\S|\/[^\s/])/,
  /(?<![\w\\])\\\\[\w.-]+\\[\w$]/,
  /(?<![\w:/])\/\/[\w.-]+\/[\w$]/,
  /\bfile:[/\\]/i,
];

/** Its query or fragment may hold a route that looks like a path. It ends where a shell would end it. */
const WEB_URL = /\bhttps?:\/\/[^\s"'`;&|<>(),]+/g;

const SECRETS = [
  // An assignment of a value, as against a reference such as $TOKEN or <token>.
  /(?:token|secret|password|passwd|api[_-]?key|(?:private|access|secret)[_-]?key)=["']?[^\s"'$<%{=]/i,
  /(?:_TOKEN|_SECRET|PASSWORD|API_KEY)["']?\s?[:=]\s?["']?[\w/+.-]{8}/,
  /\bBearer (?=[\w.~+/-]{0,64}\d)[\w.~+/-]{16}/,
  /:\/\/[^\s/:@]{1,200}:[^\s/@$<{][^\s/@]{0,200}@/,
  /-----BEGIN [A-Z ]{0,40}PRIVATE KEY/,
  /\b(?:gh[pousr]_\w{20}|github_pat_\w{20}|sk-(?=[\w-]{0,64}\d)[\w-]{20}|xox[abprs]-[\w-]{10}|AKIA[A-Z0-9]{16}|AIza[\w-]{30})/,
  /\b(?:[rs]k_live_\w{16}|glpat-[\w-]{20}|npm_[A-Za-z0-9]{36}|eyJ[\w-]{10,512}\.eyJ[\w-]{10})/,
];

function refuseAt(code: ErrorCode, path: readonly string[], problem: string): never {
  return refuse(code, `${label(path.join('.'))} ${problem}`);
}

export function requireNoPrivateKeys(document: unknown): void {
  walkJson(document, (_, path) => {
    if (BANNED_KEYS.has(path.at(-1) ?? ''))
      refuseAt(
        'package-private-field',
        path,
        'names a provider, session, credential or local path, which must not travel in a package. Remove it.',
      );
  });
}

/** Names the field, and never repeats what it found. */
export function requirePortable(document: unknown): void {
  walkJson(document, (value, path) => {
    if (typeof value !== 'string' || value.length < 4) return;
    const outsideUrls = value.replace(WEB_URL, '');
    if (MACHINE_PATHS.some((pattern) => pattern.test(outsideUrls)))
      refuseAt('package-local-path', path, 'holds a path of this machine. Write it relative to the workspace.');
    if (SECRETS.some((pattern) => pattern.test(value)))
      refuseAt('package-secret', path, 'seems to hold a secret. Refer to it by name, as in $API_TOKEN.');
  });
}
