import { posix } from 'node:path';
import { isAmongTests, isCode, isTypesOnly } from '../../change/code-files.js';
import type { ChangedCode, CodeStatement } from '../../change/code-lines.js';
import { BLANK_OR_COMMENT } from '../../change/code-lines.js';
import { addedSilencers } from '../../change/silencers.js';
import { groupBy } from '../../core/order.js';
import type { CoverageTable, FileCoverage } from './coverage.js';
import { excludedLines } from './exclusions.js';

/** Tests, type declarations and tool configuration, which coverage tools leave out by default. */
const isLeftOut = (path: string) =>
  isAmongTests(path) || isTypesOnly(path) || /(^|\/)setup\.py$|\.config\.[^/.]+$/.test(path);
/** Most projects have a few helper scripts, which nobody measures. */
const SCRIPT = /\.(sh|pl)$/;
const HEADER = /\.(h|hh|hpp)$/;

/** Whether a changed file is one that a tool which reported on these files should have measured. */
export function isMeasurable(path: string, reported: ReadonlyMap<string, unknown>): boolean {
  if (reported.has(path)) return true;
  if (!isCode(path) || isLeftOut(path)) return false;
  return !SCRIPT.test(path) || [...reported.keys()].some((other) => other.endsWith(posix.extname(path)));
}

export interface ChangedCoverage {
  found: number;
  /** Each as `file:line`. */
  uncovered: string[];
  /** Changed statements of a reported file that the report has no line for. */
  unreported: string[];
}

function reportedLineOf({ first, last }: CodeStatement, lines: FileCoverage['lines']): number | undefined {
  for (let line = first; line <= last; line++) if (lines.has(line)) return line;
  return undefined;
}

/** Whether each changed line ran. Lines that the report counts as one are one. */
function linesIn(file: ChangedCode, reported: FileCoverage | undefined, newSilencers: ReadonlySet<number>) {
  const excluded = excludedLines(file.after, newSilencers);
  const ran = new Map<number, boolean>();
  const unreported: number[] = [];
  for (const { number, text } of file.added) {
    const statement = file.statements.get(number);
    if (statement && excluded.get(number) === 'new') ran.set(number, false);
    else if (!reported) {
      if (statement && (statement.isExecutable || !HEADER.test(file.path))) ran.set(number, false);
    } else if (!(reported.fromRanges && BLANK_OR_COMMENT.test(text))) {
      const line = reported.lines.has(number) ? number : statement && reportedLineOf(statement, reported.lines);
      if (line !== undefined) ran.set(line, ran.get(line) !== false && reported.lines.get(line) === true);
      else if (statement?.isExecutable && !excluded.has(number)) unreported.push(number);
    }
  }
  // Excluding code that was there already hides it as well as excluding new code does.
  for (const line of newSilencers) if (excluded.get(line) === 'new' && ran.size === 0) ran.set(line, false);
  return { ran, unreported };
}

/** A file that the report omits has no known executable lines, so each line that is code counts as uncovered. */
export function changedLineCoverage(table: CoverageTable, changed: readonly ChangedCode[]): ChangedCoverage {
  const result: ChangedCoverage = { found: 0, uncovered: [], unreported: [] };
  const silencers = groupBy(addedSilencers(changed), ({ name }) => name);
  for (const file of changed) {
    const silenced = new Set(
      silencers.get(file.path)?.map(({ place = '' }) => Number(place.slice(file.path.length + 1))),
    );
    const { ran, unreported } = linesIn(file, table.files.get(file.path), silenced);
    result.found += ran.size;
    for (const [line, hit] of ran) if (!hit) result.uncovered.push(`${file.path}:${line}`);
    // Tools differ on single lines. A file none of whose changes is in the report was measured in another state.
    if (ran.size === 0) for (const line of unreported) result.unreported.push(`${file.path}:${line}`);
  }
  return result;
}
