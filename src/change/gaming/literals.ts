import { languageOf } from '../../languages/languages.js';
import { MOST_PARSED_LENGTH, matchesIn } from '../../languages/parser.js';
import type { Span } from '../../languages/span.js';
import { capturesOf } from '../outline.js';

export interface Literal extends Span {
  value: string | number;
  /** A `template` has code inside it. A `bound` stands beside `<` or `>`, and what is `compared` beside `==`. */
  role: 'pattern' | 'template' | 'refusal' | 'type' | 'bound' | 'compared' | 'plain';
}

const ESCAPES: Record<string, string> = { n: '\n', t: '\t', r: '\r' };

function textOf(written: string): string {
  const [, prefix = '', , inner = written] = /^(\w*)('{3}|"{3}|['"`])(.*)\2$/s.exec(written) ?? [];
  return /r/i.test(prefix) ? inner : inner.replace(/\\([ntr'"`\\])/g, (_, one: string) => ESCAPES[one] ?? one);
}

function roleOf({ from, to, text: written }: Span, text: string): Literal['role'] {
  const before = text.slice(Math.max(0, from - 12), from);
  const after = text.slice(to, to + 12);
  if (/^`.*\$\{|^r?f\w*['"].*\{/is.test(written)) return 'template';
  if (/(?<![=-])[<>]=?\s*-?$/.test(before) || /^\s*[<>]/.test(after)) return 'bound';
  return /[=!]=\s*$|\.equals\($/.test(before) || /^\s*[=!]=|^\.equals\(/.test(after) ? 'compared' : 'plain';
}

/** A file's literals, and its code with blanks in place of its comments. Both are empty if we have no parser for it. */
export async function literalsIn(path: string, text: string): Promise<{ literals: Literal[]; code: string }> {
  const language = text.length > MOST_PARSED_LENGTH ? undefined : languageOf(path);
  if (!language) return { literals: [], code: '' };
  const matches = await matchesIn(language, text, language.literals, true);
  const places = new Uint8Array(text.length);
  const around = ['refusal', 'type', 'comment'] as const;
  for (const [at, name] of around.entries())
    for (const { from, to } of capturesOf(matches, name)) places.fill(at + 1, from, to);
  const placeAt = (offset: number) => around[(places[offset] ?? 0) - 1];
  const literals = matches.flatMap(({ text: string, number, pattern }): Literal[] => {
    const span = string ?? number ?? pattern;
    const place = span && placeAt(span.from);
    if (!span || place === 'comment') return [];
    const value = number ? Number(span.text.replace(/_|(?<=\d)[nlLuif]\d*$/g, '')) : textOf(span.text);
    return Number.isNaN(value) ? [] : [{ ...span, value, role: place ?? (pattern ? 'pattern' : roleOf(span, text)) }];
  });
  return { literals, code: text.replace(/[^\n]/g, (one, at: number) => (placeAt(at) === 'comment' ? ' ' : one)) };
}
