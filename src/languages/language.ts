import type { Calls } from './calls/calls.js';
import type { Match, Wrapping } from './span.js';

export interface Imports {
  /** Captures `@module`, and `@member` for a name that is taken from it. */
  query: string;
  /** The modules that one match may mean, as paths from the root or, where it does not say, as their last parts. */
  modulesOf(path: string, module: string, member: string | undefined): string[];
  /** The names that `modulesOf` gives for a file. */
  namesOf(path: string): string[];
}

/** How a fault is switched on. A value is made `distant`, `near` or `empty`, or is never evaluated. A number picks one of `variants`. */
export type Mode = 'on' | 'distant' | 'near' | 'empty' | 'skip' | number;

export interface Faults {
  /**
   * For units, it captures each function as `@unit` and each class as `@scope`, with their `@name`; each statement as
   * `@step`; each `@string`; what counts for nothing as `@comment` or `@type`; and what must stay first in a file as
   * `@prologue`. For blunt faults, it captures what `blunt` or `variants` has a key for, which starts with its
   * kind: `return`, `value`, `condition` or `drop`. It captures as `@fixed` what must be left as it is. For
   * fine ones, it captures each `@comparison` with its `@operator`, each `@either` with its `@left`, each `@number`,
   * each `@word` that is a string, and each `@thrown` error.
   */
  query: string;
  /** Statements that no test need notice, such as logging. */
  arid: RegExp;
  /** The names of units of that kind. */
  aridUnits: RegExp;
  /** Values that must not be passed through a function, or of which there is no wrong one. */
  unalterable: RegExp;
  /** Conditions on where the code runs, which no test can turn. */
  environmental: RegExp;
  /** For a language that is interpreted, where one tree has every fault and notes what is reached. */
  switches?: Switches;
  /**
   * For one that is compiled: by capture, the ways to make a piece of code wrong, of which the first that builds is
   * tried. `result` is the type that the query captures as `@result` for the `@function` around it.
   */
  variants?: Record<string, (text: string, result: string) => Wrapping[]>;
}

export interface Switches {
  /** By capture, the code that notes that a place was reached, and makes its fault if that is switched on. */
  blunt: Record<string, (id: number) => Wrapping>;
  /** The same for an expression that another takes the place of. */
  swapped(id: number, other: string): Wrapping;
  /** A rewritten file with all that it needs to run. Its prologue ends at `start`. */
  completed(text: string, start: number, on: { id: number; mode: Mode } | undefined): string;
  /** Its injected code can take the fault from the name of a test file's copy. */
  readsCopies?: true;
  /** An error of the most general kind. */
  anyError: string;
  /** A statement that only notes that its file was loaded. */
  loaded(id: number): string;
}

/** A place in a source file that holds tests, or could. It is empty where it has none. */
export interface TestSlot {
  /** It names the place in any version of the file. */
  key: string;
  from: number;
  to: number;
  hasTests: boolean;
  /** It may stand at the end of a file that has no such place. */
  standsAlone?: boolean;
}

/** All that we know of one language. Queries are in tree-sitter's notation. */
export interface Language {
  name: string;
  files: RegExp;
  /** The file of its grammar, from `node_modules`. */
  grammar: string;
  /** What to append so that a file fails when it is used. Where a build comes first, it must still get through that. */
  spoiler: string;
  /** Captures each test and function as `@block`, with something on the line that names it as `@header`. */
  blocks: string;
  /**
   * Captures each `@statement`, those that every coverage tool counts as `@executable`, and what leaves nothing to run
   * as `@inert`. The `@body` of an `@owner` starts where the owner's head ends.
   */
  statements?: string;
  imports?: Imports;
  faults?: Faults;
  /** Captures each `@text`, `@number` and `@pattern`, each `@refusal` of an input, and each `@comment` and `@type`. */
  literals: string;
  /** Code that can tell a test run from any other, whatever the runner. */
  telltales?: RegExp;
  calls?: Calls;
  /** What can stand at one path for the module that lies at another: a link, or a file with this text. */
  forwarding?(from: string, to: string): 'link' | { text: string };
  /** For tests inside source files. */
  inlineTests?: { query: string; slotsIn(matches: readonly Match[], text: string): TestSlot[] };
}

/** No compiler gets past this. */
export const SYNTAX_ERROR = '\n) spoiled (\n';

export const tailsOf = (path: string): string[] => path.split('/').map((_, at, parts) => parts.slice(at).join('/'));

/** A name of one word is that of a module at the top of a source folder, or else of a library. */
export function moduleNames(module: string): string[] {
  return tailsOf(module).filter((tail) => tail.includes('/') || [tail, `src/${tail}`].includes(module));
}

/** Wrong versions of a number, a text or a truth value, going by its type or else by how it is written. */
export function distantFrom(text: string, type: string, plus: { number: Wrapping; text: Wrapping }): Wrapping[] {
  if (/^bool(ean)?$/i.test(type) || /^(true|false)$/.test(text)) return [['!(', ')']];
  if (/^string$/i.test(type) || (type === '' && text.startsWith('"'))) return [plus.text];
  const isNumber =
    /^(u?int|[iuf]\d|[iu]size|float|double|long|short|byte|rune|Integer|Long|Double|time\.Duration)\w*$/.test(type);
  return isNumber || (type === '' && /^-?\d/.test(text)) ? [plus.number] : [];
}
