import type { Faults, Language } from '../languages/language.js';
import { matchesIn } from '../languages/parser.js';
import type { Match, Span } from '../languages/span.js';

// A file as a list of statements, each without its comments, layout, types and inner statements.

export interface Step extends Span {
  /** Its own code, as far as that counts. */
  shape: string;
  /** The function or top-level value that it is part of. */
  unit: string;
  isFunction: boolean;
  /** How many steps are around it. */
  depth: number;
  parent: Step | undefined;
}

export interface Outline {
  steps: Step[];
  matches: Match[];
  /** The innermost step at an offset, unless that is in a comment or a type. */
  stepAt(offset: number): Step | undefined;
  /** All of its types, without their layout. */
  types: string;
}

export const capturesOf = (matches: readonly Match[], name: string): Span[] =>
  matches.flatMap((match) => match[name] ?? []);

const CODE = 0;
const STRING = 1;
const NOTHING = 2;

/** Without what a formatter adds or changes. */
const tidied = (code: string) =>
  code
    .replace(/,(?=[)\]}])|\{\}(?=else|catch|finally|$)|;$/g, '')
    .replace(/\((\w+)\)=>/g, '$1=>')
    .replace(/^return\((.*)\)$/s, 'return$1');

export async function outlineOf(language: Language, { query }: Faults, text: string): Promise<Outline> {
  const matches = await matchesIn(language, text, `${query} (ERROR) @error`, true);
  const types = [...capturesOf(matches, 'type'), ...capturesOf(matches, 'type.name')];
  const kinds = new Uint8Array(text.length);
  for (const { from, to } of capturesOf(matches, 'string')) kinds.fill(STRING, from, to);
  for (const { from, to } of [...capturesOf(matches, 'comment'), ...types]) kinds.fill(NOTHING, from, to);

  const named = matches.flatMap(({ unit, scope, name }) => {
    const span = unit ?? scope;
    // A function that is only renamed stays the same code.
    if (span && name && name.from >= span.from) kinds.fill(NOTHING, name.from, name.to);
    return span && name ? { span, name: name.text, isFunction: unit !== undefined } : [];
  });
  const all = [...named, ...capturesOf(matches, 'step').map((span) => ({ span, name: undefined, isFunction: false }))];
  const owners = new Int32Array(text.length).fill(-1);
  const steps: Step[] = [];
  /** For each step, the name that the units inside it start with, and whether that is the unit of its statements too. */
  const inside: { prefix: string; isUnit: boolean }[] = [];
  for (const { span, name, isFunction } of all.sort((a, b) => a.span.from - b.span.from || b.span.to - a.span.to)) {
    const around = owners[span.from] ?? -1;
    const parent = steps[around];
    const { prefix = '', isUnit = false } = inside[around] ?? {};
    // A statement outside any function is named by how it starts.
    const start = () => span.text.replace(/^(export|const|let|var|\s)+\b/, '').split(/[^\w.$]/)[0];
    const unit = name === undefined && isUnit && parent ? parent.unit : prefix + (name ?? start());
    inside.push(name === undefined ? { prefix, isUnit: true } : { prefix: `${unit}.`, isUnit: isFunction });
    owners.fill(steps.length, span.from, span.to);
    steps.push({ ...span, shape: '', unit, isFunction, parent, depth: parent ? parent.depth + 1 : 0 });
  }
  for (let at = 0; at < text.length; at++) {
    const step = steps[owners[at] ?? -1];
    const character = text.charAt(at);
    if (step && (kinds[at] === STRING || (kinds[at] === CODE && character > ' ')))
      step.shape += character === '"' ? "'" : character;
  }
  for (const step of steps) step.shape = tidied(step.shape);
  return {
    steps,
    matches,
    stepAt: (offset) => (kinds[offset] === NOTHING ? undefined : steps[owners[offset] ?? -1]),
    types: types.map((span) => span.text.replace(/\s/g, '')).join(),
  };
}
