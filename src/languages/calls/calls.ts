import type { Match, Span, Wrapping } from '../span.js';
import type { Atom, Call, Mapping, Sequence, Value } from './values.js';
import { isTagged, moduleOf, nameOf } from './values.js';

/** A source file as it is to be watched. */
export interface Watched {
  path: string;
  text: string;
  /** What `Calls.query` matches in it. */
  matches: readonly Match[];
  /** Each names a function, or with '' any, and the number of a changed unit that it runs. */
  marks: readonly (readonly [name: string, unit: number])[];
  /** False in a replay. */
  isCapture: boolean;
}

export interface ReplayPlan {
  /** The number of the first call. */
  first: number;
  calls: readonly Call[];
  repeats: number;
}

/** How one language's calls are recorded, made again and written, and how its assertions are tried. */
export interface Calls {
  /** What `watched` needs of a source file, if anything. */
  query?: string;
  watched(file: Watched): string;
  /** A file to take the place of a test file, which makes calls and notes how each ends. `imports` are that file's own. */
  replay(host: { path: string; text: string; imports: readonly string[] }, plan: ReplayPlan): string;
  /** Captures each `@loop`, and each `@assertion` with what must be true as `@truth`, or with its `@first` value and any `@second`. */
  assertions: string;
  /** What goes around an assertion, and around what it expects. */
  checked(
    id: string,
    isLoud: boolean,
    found: { assertion: Span; isTruth: boolean },
  ): { assertion: Wrapping; expected: Wrapping } | undefined;
  /** A test file with what those wrappings need. */
  withChecks(text: string): string;
  notation: Notation;
}

/** Each is given the text of a value, or of its parts. */
export interface Notation {
  constants: { null: string; true: string; false: string };
  atoms: Partial<Record<Atom['t'], (text: string) => string>>;
  sequences: Partial<Record<Sequence['t'], (items: string[]) => string>>;
  mapping(kind: Mapping['t'], entries: [string, string][]): string;
  constructs: string;
  throws: string;
}

export function writeValue(value: Value, notation: Notation): string {
  const write = (part: Value) => writeValue(part, notation);
  if (value === null || typeof value === 'boolean') return notation.constants[`${value}`];
  if (Array.isArray(value)) return `[${value.map(write).join(', ')}]`;
  if (!isTagged(value)) return JSON.stringify(value);
  if ('v' in value) return notation.atoms[value.t]?.(value.v) ?? value.v;
  if ('items' in value) return notation.sequences[value.t]?.(value.items.map(write)) ?? write(value.items);
  if ('entries' in value)
    return notation.mapping(
      value.t,
      value.entries.map(([key, part]) => [write(key), write(part)]),
    );
  const later = value.later.map((step) => `.${step.fn}${writeArguments(step, notation)}`).join(', ');
  return later ? `(${writeCall(value.call, notation)} after ${later})` : writeCall(value.call, notation);
}

const writeArguments = ({ args, how }: Call, notation: Notation): string =>
  how === 'get' ? '' : `(${args.map((one) => writeValue(one, notation)).join(', ')})`;

/** A function that is its module's whole export goes by the module's name. */
export function calleeOf(call: Call): string {
  const stem = moduleOf(call)
    .replace(/(\/index)?\.\w+$/, '')
    .replace(/.*\//, '');
  return nameOf(call)
    .replace(/^(default|module\.exports)$/, () => stem)
    .replace(/^(module\.)?exports\./, '');
}

export function writeCall(call: Call, notation: Notation): string {
  const head = call.self
    ? `${writeValue(call.self, notation)}.${call.fn}`
    : `${call.how === 'new' ? notation.constructs : ''}${calleeOf(call)}`;
  return head + writeArguments(call, notation);
}
