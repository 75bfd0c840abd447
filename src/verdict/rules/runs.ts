import { quote } from '../../core/text.js';
import type { Finding } from '../finding.js';
import { finding } from '../finding.js';

/** One command's run, and what became of its outputs. */
export interface RunFacts {
  name: string;
  /** How it ended, as in "exited 1". */
  ending: string;
  /** The policy accepts that ending. */
  ok: boolean;
  /** Declared outputs that it did not write. */
  unwritten: string[];
  /** Outputs that changed between its end and their reading. */
  overwritten: string[];
  /** Providers that name it, and got no results from it. */
  unserved: string[];
  /** Some output was read as a result file. */
  yielded: boolean;
  /** Why an output could not be read, and the end of what it printed. */
  explanation: string;
}

export function runFindings(run: RunFacts): Finding[] {
  const { name, ending } = run;
  if (run.overwritten.length > 0) return [finding('output-overwritten', { name, paths: run.overwritten })];
  const detail = ` ${run.explanation}`;
  const [lacking] = [...run.unwritten.map(quote), ...run.unserved.map((provider) => `results for ${provider}`)];
  if (lacking) return [finding('command-no-results', { name, ending, lacking, detail })];
  return run.ok ? [] : [finding('command-failed', { name, ending, detail: run.yielded ? '' : detail })];
}
