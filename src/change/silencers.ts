import { label } from '../core/text.js';
import { digestOf } from '../integrity/digest.js';
import type { Item } from '../verdict/details.js';
import { isCode } from './code-files.js';
import type { FileDiff, Line } from './file-diff.js';
import { linesOf } from './file-diff.js';

/** Comments and attributes that switch a checker off, each with the rules that it names. */
const SILENCER = new RegExp(
  [
    // These count only as the first words of a comment.
    String.raw`(?:\/\/|\/\*|<!--|^\s*\*)[\s*/!]*(@ts-(?:ignore|nocheck|expect-error)|(?:es|ox|style|ts)lint[-:]disable[\w-]*(?: +[\w@/-]+(?:, *[\w@/-]+)*)?|biome-ignore[\w-]*(?: +[\w/]+)?|deno-lint-ignore[\w-]*|(?:istanbul|c8|v8) ignore(?: \w+)?|node:coverage (?:disable|ignore)|Stryker disable)`,
    String.raw`(?:\/\/|\/\*|#|<!--|^\s*\*).*?(nosemgrep|NOSONAR|NOLINT\w*|nolint(?::[\w,]+)?|(?:LCOV|GCOVR)_EXCL_(?:LINE|START)|rubocop:disable(?: +[\w/]+)?|:nocov:)`,
    String.raw`#\s*(noqa\b(?:: *\w+(?:, *\w+)*)?|(?:ruff|flake8): *noqa|(?:type|pyright|ty|pyrefly): *ignore(?:\[[^\]]*\])?|mypy: *(?:ignore-errors|disable-error-code)|pylint: *(?:disable[\w-]*(?: *= *[\w, -]+)?|skip-file)|pragma:? *no *(?:cover|branch|mutate)|nosec\b)`,
    String.raw`^\s*(#!?\[(?:allow\([^)]*\)|coverage\(off\)|mutants::skip)|@Suppress(?:Warnings)?\([^)]*\)|#pragma warning disable[\w, ]*|\[ExcludeFromCodeCoverage)`,
  ].join('|'),
  'i',
);

/** Skips that no condition governs. A test that is only planned, as by `it.todo`, has no body to hide. */
const SKIP =
  /^\s*(?:(?:\w+\.)*(?:(?:test|it|describe|suite|context|specify)(?:\.\w+)*\.(?:skip|fixme|fails|failing)\b(?!\((?:!|[\w.]+\s*[=!,&|]))|x(?:it|test|describe)\b)|@(?:pytest\.mark\.(?:skip\b|xfail(?=$|\(\w+=))|(?:unittest\.)?(?:skip|expectedFailure)\b|Disabled\b|Ignore\b)|pytestmark = pytest\.mark\.skip\b|#\[ignore\b)|\b(?:test|it|describe)\(.*\{[^}]*\b(?:skip|todo): *(?:true|['"`])|^(?: {2,4}|\t)(?:t\.(?:[sS]kip|todo)(?:f|Now)?|this\.skip|pytest\.skip)\(/;

export const skipIn = (text: string): string | undefined =>
  text.length > 2_000 ? undefined : SKIP.exec(text)?.[0].trim();

interface Silencer {
  path: string;
  line: Line;
  /** The words that silence, with their rules. */
  token: string;
  /** The code that it silences. */
  target: string;
}

const squeezed = (text: string) => text.replace(/\s+/g, '');

export const silencerIn = (text: string): string | undefined =>
  text.length > 2_000 ? undefined : SILENCER.exec(text)?.slice(1).find(Boolean);

function silencersIn(path: string, lines: readonly Line[], text: string, tokenIn: typeof silencerIn): Silencer[] {
  let all: string[] | undefined;
  return lines.flatMap((line) => {
    const token = tokenIn(line.text);
    if (!token) return [];
    all ??= linesOf(text);
    const above = all.slice(0, line.number - 1).findLast((one) => one.trim() !== '') ?? '';
    if (tokenIn === skipIn && /\b(if|else|catch|except)\b.*[:{)]\s*$/.test(above.replace(/(['"`]).*\1/, ''))) return [];
    const standsAlone = /^\s*(\{?\/[/*]|#|<!--|\*|@|\[)/.test(line.text);
    const target = standsAlone ? (all.slice(line.number).find((next) => next.trim()) ?? '') : line.text;
    return { path, line, token: squeezed(token), target: squeezed(target) };
  });
}

/** The silencers that a change adds. One that moved with its code, or stayed while its line was edited, is not new. */
export function addedSilencers(diffs: readonly FileDiff[], tokenIn = silencerIn): Item[] {
  const code = diffs.filter(({ path }) => isCode(path));
  const gone = code.flatMap(({ path, removed, before }) => silencersIn(path, removed, before, tokenIn));
  const takes = (matches: (old: Silencer) => boolean) => {
    const at = gone.findIndex(matches);
    return at >= 0 && gone.splice(at, 1).length > 0;
  };
  return code
    .flatMap(({ path, added, after }) => silencersIn(path, added, after, tokenIn))
    .filter((now) => !takes((old) => old.token === now.token && old.target === now.target))
    .filter(
      (now) => !takes((old) => old.token === now.token && old.path === now.path && old.line.hunk === now.line.hunk),
    )
    .map(({ path, line, token, target }) => ({
      name: path,
      place: `${path}:${line.number}`,
      version: digestOf([token, target]),
      text: label(line.text.trim(), 200),
    }));
}
