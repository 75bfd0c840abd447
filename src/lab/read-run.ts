import { asRefusal } from '../core/errors.js';
import { Collection } from '../evidence/collection.js';
import { testTables } from '../evidence/providers/tests.js';
import { lostShards } from '../evidence/tables/shards.js';
import type { TrialResult } from '../experiments/trial.js';
import { streamOf } from '../host/paths.js';
import { describeEnding } from '../host/processes/process.js';
import { TESTS_PROVIDER } from '../policy/policy.js';
import type { CommandRun } from '../workspace/running/commands.js';
import { errorIn } from '../workspace/running/output.js';

export interface TestCommands {
  prepare: readonly string[];
  tests: readonly string[];
}

/** Where the outputs of some runs go. */
export interface RunSink {
  collection: Collection;
  readOutputs(run: CommandRun): Promise<void>;
}

/** Takes in test results alone, and refuses nothing: what cannot be read is the trial's fault. */
function testsOnly(root: string, runs: readonly CommandRun[], { tests }: TestCommands): RunSink {
  const collection = new Collection({ columns: {}, root, redactor: runs[0]?.redactor });
  const mayFeed = (provider: string) => provider === TESTS_PROVIDER;
  return {
    collection,
    async readOutputs({ name, outputs }) {
      for (const file of tests.includes(name) ? outputs : [])
        await collection
          .read({ path: file.path, role: 'candidate', origin: 'command', mayFeed, bytes: streamOf(file) })
          .catch(asRefusal);
    },
  };
}

function endingOf(runs: readonly CommandRun[], { prepare }: TestCommands, found: number): TrialResult['ending'] {
  if (runs.some(({ ending }) => ending === 'timeout')) return 'timed-out';
  if (runs.some(({ name, ok }) => !ok && prepare.includes(name))) return 'not-built';
  return found > 0 ? 'ran' : 'no-results';
}

/** Reads what the commands did on one tree. `explained` names those that exited with an error and have failed tests to show for it. */
export async function readRuns(
  root: string,
  runs: readonly CommandRun[],
  commands: TestCommands,
  { collection, readOutputs }: RunSink = testsOnly(root, runs, commands),
): Promise<{ result: TrialResult; explained: string[] }> {
  const { named: tests, totals } = collection.tables(testTables).candidate;
  const failures = () => (totals.failed ?? 0) + (totals.errored ?? 0);
  const faults: string[] = [];
  const gaps: string[] = [];
  const explained: string[] = [];
  for (const run of runs) {
    const { name, ok } = run;
    const before = { failures: failures(), total: totals.total, partial: collection.partial.length };
    await readOutputs(run);
    // A suite that did not load may say why only in what its command printed.
    for (const { failure } of tests.values())
      if (failure?.isSuite && failure.message === '') Object.assign(failure, errorIn(run, root));
    if (!ok && run.ending === 'exit' && failures() > before.failures) explained.push(name);
    const isTests = commands.tests.includes(name);
    const gaveResults = ok ? totals.total !== before.total : explained.includes(name);
    if (isTests ? !gaveResults : commands.prepare.includes(name) && !ok)
      faults.push(`"${name}" ${describeEnding(run)}. ${errorIn(run, root).message}`);
    if (isTests) gaps.push(...collection.partial.slice(before.partial));
  }
  const reports = collection.files.filter(({ provider }) => provider === TESTS_PROVIDER).map(({ path }) => path);
  const result = {
    tests: new Map(tests),
    fault: [...faults, ...gaps, ...lostShards(reports)][0],
    ending: endingOf(runs, commands, tests.size),
    exits: Object.fromEntries(runs.map(({ name, exitCode }) => [name, exitCode])),
    outputs: [],
    notes: '',
    needs: [],
    stopped: [],
    withheld: [],
    durationMs: Date.now() - (runs[0]?.startedAt ?? 0),
  };
  return { result, explained };
}
