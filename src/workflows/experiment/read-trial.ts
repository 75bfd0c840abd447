import { asRefusal } from '../../core/errors.js';
import { Collection } from '../../evidence/collection.js';
import { coverageProvider, coverageTables } from '../../evidence/providers/coverage.js';
import { testTables } from '../../evidence/providers/tests.js';
import type { CoverageTable } from '../../evidence/tables/coverage.js';
import type { PathMapper } from '../../evidence/tables/report-paths.js';
import type { Tally, TestRun } from '../../experiments/test-run.js';
import { streamOf } from '../../host/paths.js';
import { describeEnding } from '../../host/processes/process.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { errorIn } from '../../workspace/running/output.js';

/** The policy's test commands, as they ran on one tree. */
export interface Trial extends TestRun {
  /** By command. */
  exits: Record<string, number | null>;
  /** The result files that serve as a baseline, with paths relative to the tree. */
  outputs: { command: string; path: string; bytes: Uint8Array }[];
  durationMs: number;
}

export interface TrialCommands {
  prepare: readonly string[];
  tests: readonly string[];
}

/** A suite that did not load may say why only in what its command printed. */
export function explainSilentFailures(tests: ReadonlyMap<string, Tally>, run: CommandRun, root: string): void {
  for (const { failure } of tests.values())
    if (failure?.isSuite && failure.message === '') Object.assign(failure, errorIn(run, root));
}

/** Reads the tests, and any coverage, out of some runs. It refuses nothing: what cannot be read is the trial's fault. */
export async function readTrial(
  root: string,
  runs: readonly CommandRun[],
  commands: TrialCommands,
  repositoryPath?: PathMapper,
): Promise<{ trial: Trial; coverage: CoverageTable }> {
  const collection = new Collection({ columns: {}, root, repositoryPath });
  const { named: tests, totals } = collection.tables(testTables).candidate;
  const failures = () => (totals.failed ?? 0) + (totals.errored ?? 0);
  const faults: string[] = [];
  for (const run of runs) {
    const isTests = commands.tests.includes(run.name);
    const mayFeed = (provider: string) =>
      provider === TESTS_PROVIDER ? isTests : provider === coverageProvider.id && repositoryPath !== undefined;
    const before = { failures: failures(), total: totals.total };
    for (const file of run.outputs)
      await collection
        .read({ path: file.path, role: 'candidate', origin: 'command', mayFeed, bytes: streamOf(file) })
        .catch(asRefusal);
    explainSilentFailures(tests, run, root);
    const isExplained = run.ok ? totals.total !== before.total : run.ending === 'exit' && failures() > before.failures;
    if (isTests ? !isExplained : commands.prepare.includes(run.name) && !run.ok)
      faults.push(`"${run.name}" ${describeEnding(run)}. ${errorIn(run, root).message}`);
  }
  const trial: Trial = {
    tests,
    fault: faults[0] ?? collection.incomplete()[0],
    timedOut: runs.some(({ ending }) => ending === 'timeout'),
    exits: Object.fromEntries(runs.map(({ name, exitCode }) => [name, exitCode])),
    outputs: [],
    durationMs: Date.now() - (runs[0]?.startedAt ?? 0),
  };
  return { trial, coverage: collection.tables(coverageTables).candidate };
}
