import { unescape as unescapeQuery } from 'node:querystring';
import { inspect } from 'node:util';
import { base64Cores } from '../core/text.js';

// Which values are secrets, and how they are kept out of what we read.

const SECRET_NAME =
  /(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION|(API|PRIVATE|ACCESS|SIGNING|ENCRYPTION)_?KEYS?)(_|$)|(^|_)(PASS|PAT|DSN|AUTH|COOKIE|JWT|WEBHOOK(_URL)?|AUTH_SOCK)$|_PWD$|_KEY(S|_ID|_BASE)?$/i;
const URL_PASSWORD =
  /(?<=:\/\/[^\s:/@]{0,200}:)[^\s/@]+(?=@)|(?<=[?&;](?:password|pwd|(?:access_)?token|secret|api_?key)=)[^\s&;'"]+/gi;
const REDACTED = '[redacted]';
/** Anything shorter occurs in ordinary text. */
const SHORTEST = 8;
/** Runners cut a long value short, and show its ends. This much of an end gives part of a secret away. */
const END = 10;
const START = 4;

const XML: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

const passwordsIn = (value: string) => value.match(URL_PASSWORD) ?? [];

export const looksSecret = (name: string, value = ''): boolean =>
  SECRET_NAME.test(name) || passwordsIn(value).length > 0;

export interface Redactor {
  text(text: string): string;
  /** For names and paths. It spares a value that is a plain word, such as "production", so that tests keep their names. */
  name(text: string): string;
}

/** A pattern for any start of a text that has at least `START` characters. */
const startsOf = (characters: string[]) =>
  characters.slice(0, START).join('') + characters.slice(START).reduceRight((rest, one) => `(?:${one}${rest})?`, '');

const escaped = (text: string) => [...text].map((one) => one.replace(/[\\^$.*+?()[\]{}|]/, '\\$&'));

function replacerOf(values: readonly string[]): (text: string) => string {
  const whole = values.toSorted((a, b) => b.length - a.length).map((value) => escaped(value).join(''));
  // The ends of an address or a path are no secret.
  const opaque = values.filter((value) => value.length > 2 * END && !/:\/\/|^[/~.]|\s/.test(value));
  const heads = opaque.map((value) => `${startsOf(escaped(value).slice(0, 100))}(?=\\.\\.\\.|…)`);
  const tails = opaque.map((value) => `(?<=\\.\\.\\.|…)[^\\s'"]{0,100}?${escaped(value).slice(-END).join('')}`);
  const secrets = values.length > 0 && new RegExp([...whole, ...heads, ...tails].join('|'), 'g');
  return (text) => {
    const known = secrets ? text.replace(secrets, REDACTED) : text;
    return /:\/\/|[?&;]\w+=/.test(known)
      ? known.replace(URL_PASSWORD, (one) => (one.length < SHORTEST ? one : REDACTED))
      : known;
  };
}

/** `others` are values that count whatever their names, as those of a `.env` file do. */
export function redactorOf(
  variables: readonly (readonly [string, string | undefined])[],
  others: readonly string[] = [],
): Redactor {
  const named = variables.flatMap(([name, value = '']) => (SECRET_NAME.test(name) ? value : passwordsIn(value)));
  const spellings = [...named, ...others, ...others.flatMap(passwordsIn)]
    .flatMap((value) => value.split(/\r?\n/))
    .map((line) => line.trim())
    .filter(({ length }) => length >= SHORTEST)
    .flatMap((value) => [
      value,
      unescapeQuery(value),
      inspect(value).slice(1, -1),
      value.replaceAll('\\', '\\\\'),
      JSON.stringify(value).slice(1, -1),
      new URLSearchParams({ '': value }).toString().slice(1),
      ...base64Cores(Buffer.from(value)),
      Buffer.from(value).toString('hex'),
    ])
    .flatMap((value) => [value, value.replace(/[&<>"]/g, (one) => XML[one] ?? one), value.replaceAll('"', '&quot;')]);
  const values = [...new Set(spellings)].filter(({ length }) => length >= SHORTEST);
  return { text: replacerOf(values), name: replacerOf(values.filter((value) => !/^[a-z]{8,12}$/i.test(value))) };
}

export const NO_SECRETS = redactorOf([]);
