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
  /** A gate judges how it ended: it is a plain command, or it failed only on tests that the base fails too. */
  judgedByGate: boolean;
}

export function runFindings(run: RunFacts): Finding[] {
  const { name, ending } = run;
  if (run.overwritten.length > 0) return [finding('output-overwritten', { name, paths: run.overwritten })];
  const [lacking] = [...run.unwritten.map(quote), ...run.unserved.map((provider) => `results for ${provider}`)];
  if (lacking) return [finding('command-no-results', { name, ending, lacking })];
  return run.ok || run.judgedByGate ? [] : [finding('command-failed', { name, ending })];
}
