/** A piece of a file. Lines count from 1. */
export interface Span {
  from: number;
  to: number;
  line: number;
  lastLine: number;
  text: string;
}

/** What one pattern of a query matched, by the names of its captures. */
export type Match = Readonly<Record<string, Span | undefined>>;

/** Stands, inside a string of injected code, for the file in which that code keeps its notes. The lab fills it in. */
export const NOTES_FILE = '@gatewright-notes@';

export interface Imports {
  /** Captures `@module`, and `@member` for a name that is taken from it. */
  query: string;
  /** The modules that one match may mean, as paths from the root or, where it does not say, as their last parts. */
  modulesOf(path: string, module: string, member: string | undefined): string[];
  /** The names that `modulesOf` gives for a file. */
  namesOf(path: string): string[];
}

export interface Faults {
  /** Captures each `@return` value and `@condition`. */
  query: string;
  /** Values of which there is no wrong one. */
  unalterable: RegExp;
  /** Conditions on where the code runs, which no test can turn. */
  environmental: RegExp;
  inverted(condition: string): string;
  /**
   * An expression that gives a wrong value of the same type. At its first use it notes "a" if it altered the value,
   * and "u" if the value is of a type that it cannot alter.
   */
  falsified(expression: string): string;
  /** A file with a fault in it, together with all that the fault needs. */
  completed(text: string): string;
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
}

/** No compiler gets past this. */
export const SYNTAX_ERROR = '\n) spoiled (\n';

export const tailsOf = (path: string): string[] => path.split('/').map((_, at, parts) => parts.slice(at).join('/'));

/** A name of one word is that of a module at the top of a source folder, or else of a library. */
export function moduleNames(module: string): string[] {
  return tailsOf(module).filter((tail) => tail.includes('/') || [tail, `src/${tail}`].includes(module));
}
