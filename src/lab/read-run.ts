import { asRefusal } from '../core/errors.js';
import { Collection } from '../evidence/collection.js';
import type { Counts } from '../evidence/counts.js';
import { testTables } from '../evidence/providers/tests.js';
import { lostShards } from '../evidence/tables/shards.js';
import type { TestCase } from '../evidence/tables/tests.js';
import { exitTestOf } from '../evidence/test-run.js';
import type { TrialResult } from '../experiments/trial.js';
import { streamOf } from '../host/paths.js';
import { describeEnding } from '../host/processes/process.js';
import { digestOf } from '../integrity/digest.js';
import { TESTS_PROVIDER } from '../policy/policy.js';
import { EXIT_FORMAT } from '../verdict/evaluation.js';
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

export function addExit({ files }: Collection, { name, exitCode }: CommandRun, provider: string, counts: Counts): void {
  const digest = digestOf([name, exitCode]);
  files.push({ path: name, role: 'candidate', format: EXIT_FORMAT, provider, digest, counts, origin: 'command' });
}

/** Lets the way in which a command ended stand for a test. */
export function addExitTest(collection: Collection, run: CommandRun, test: TestCase): void {
  const tests = collection.tables(testTables).candidate;
  tests.add(test);
  addExit(collection, run, TESTS_PROVIDER, tests.endFile());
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
    if (commands.tests.includes(name) && run.isSilent && run.ending === 'exit')
      addExitTest(collection, run, {
        name: exitTestOf(name),
        status: ok ? 'passed' : 'failed',
        failure: () => errorIn(run, root),
      });
    // A suite that did not load, or a test under CTest, may say why only in what its command printed.
    const wordless = [...tests.values()].flatMap(({ failure }) =>
      failure?.message === '' && (failure.isSuite || !failure.place) ? failure : [],
    );
    const printed = wordless.length > 0 && errorIn(run, root);
    for (const failure of wordless) Object.assign(failure, printed, { isPrinted: true });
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
