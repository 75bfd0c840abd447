import type { Faults, Mode } from '../languages/language.js';
import { languageOf } from '../languages/languages.js';
import { MOST_PARSED_LENGTH, matchesIn } from '../languages/parser.js';
import type { Span, Wrapping } from '../languages/span.js';
import { spliced } from '../languages/span.js';
import type { Outline, Step } from './outline.js';
import { capturesOf } from './outline.js';

/** The blunt kinds, in the order in which they are worth trying, and then the fine one. */
export const FAULT_KINDS = ['return', 'condition', 'drop', 'value', 'fine'] as const;

/** A piece of code that a fault can go into. */
export interface Site extends Span {
  kind: (typeof FAULT_KINDS)[number];
  step: Step;
  /** For a fine fault, what takes its place. */
  other?: string;
  /** How many ways there are to write it, in a compiled language. In any other this is 0. */
  variants: number;
  /** `mode` is set if this is the fault that is on. */
  wrap(id: number, mode: Mode | undefined): Wrapping;
}

const BOUNDARIES: Record<string, string> = { '<': '<=', '<=': '<', '>': '>=', '>=': '>' };

function fineFault(match: Outline['matches'][number], anyError = ''): [Span, string] | undefined {
  const { comparison, operator, either, left, number, word, thrown } = match;
  if (thrown) return [thrown, anyError];
  if (word) return /^(['"])[\w -]+\1$/.test(word.text) ? [word, word.text.replace(/.$/, '~$&')] : undefined;
  if (either && left) return [either, left.text];
  if (number) return /^\d{1,15}$/.test(number.text) ? [number, String(Number(number.text) + 1)] : undefined;
  if (!comparison || !operator) return undefined;
  const { text, from } = comparison;
  return [comparison, text.slice(0, operator.from - from) + BOUNDARIES[operator.text] + text.slice(operator.to - from)];
}

/** Every site of a file, in their order. */
export function sitesIn({ matches, stepAt }: Outline, faults: Faults, text: string): Site[] {
  const keyOf = ({ from, to }: Span) => `${from} ${to}`;
  const fixed = new Set([...capturesOf(matches, 'fixed'), ...capturesOf(matches, 'unit')].map(keyOf));
  const startsLine = ({ from }: Span) => text.slice(text.lastIndexOf('\n', from) + 1, from).trim() === '';
  const sites: Omit<Site, 'step'>[] = [];
  const { switches, variants = {} } = faults;
  const functions = matches.flatMap((match) =>
    match.function && match.result ? { ...match.function, type: match.result.text } : [],
  );
  const resultAt = ({ from }: Span) =>
    functions.filter((one) => one.from <= from && from < one.to).sort((a, b) => b.from - a.from)[0]?.type ?? '';
  for (const capture of Object.keys(switches?.blunt ?? variants)) {
    const kind = FAULT_KINDS.find((one) => capture.startsWith(one)) ?? 'drop';
    const isValue = /^(return|value|return\.last)$/.test(capture);
    for (const span of capturesOf(matches, capture)) {
      const isLeft = isValue
        ? faults.unalterable.test(span.text)
        : kind === 'condition' && faults.environmental.test(span.text);
      if (isLeft || fixed.has(keyOf(span)) || (capture === 'drop.line' && !startsLine(span))) continue;
      const ways = variants[capture]?.(span.text, resultAt(span)) ?? [];
      const wrap: Site['wrap'] = switches?.blunt[capture] ?? ((_, mode) => ways[Number(mode)] ?? ['', '']);
      if (switches || ways.length > 0) sites.push({ ...span, kind, wrap, variants: ways.length });
    }
  }
  for (const [span, other] of matches
    .map((match) => fineFault(match, switches?.anyError))
    .filter((fault) => fault !== undefined))
    if (switches && !span.text.includes('\n'))
      sites.push({ ...span, kind: 'fine', other, variants: 0, wrap: (id) => switches.swapped(id, other) });
  const distinct = new Map(sites.map((site) => [`${keyOf(site)} ${site.kind}`, site]));
  return [...distinct.values()]
    .flatMap((site) => {
      const step = stepAt(site.from);
      return step ? { ...site, step } : [];
    })
    .sort((a, b) => a.from - b.from || b.to - a.to);
}

/** A source file that can be rewritten so that any of its faults can be switched on. */
export interface Rewritable {
  path: string;
  text: string;
  faults: Faults;
  /** Where its prologue ends. */
  start: number;
}

export const prologueEnd = (matches: Outline['matches']): number =>
  Math.max(0, ...capturesOf(matches, 'prologue').map(({ to }) => to));

export async function rewritableOf(path: string, text: string): Promise<Rewritable | undefined> {
  const language = text.length > MOST_PARSED_LENGTH ? undefined : languageOf(path);
  const faults = language?.faults;
  return faults && { path, text, faults, start: prologueEnd(await matchesIn(language, text, faults.query, true)) };
}

/** The file with each site wrapped under its number. No line moves, but for one that the language may put first. */
export function rewritten(
  { text, faults, start }: Rewritable,
  sites: readonly (readonly [id: number, site: Site])[],
  on: { id: number; mode: Mode } | undefined,
): string {
  const result = spliced(
    text,
    sites
      // Of two sites with one span, the blunt one is outside.
      .toSorted(([, a], [, b]) => Number(a.kind === 'fine') - Number(b.kind === 'fine'))
      .map(([id, site]) => [site, site.wrap(id, id === on?.id ? on.mode : undefined)]),
  );
  return faults.switches?.completed(result, start, on) ?? result;
}
