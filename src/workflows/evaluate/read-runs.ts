import { asRefusal, GatewrightError } from '../../core/errors.js';
import { quote, quoteSome } from '../../core/text.js';
import type { Counts } from '../../evidence/counts.js';
import { testTables } from '../../evidence/providers/tests.js';
import { totalOf } from '../../experiments/test-run.js';
import type { WorkspaceFile } from '../../host/paths.js';
import { describeEnding } from '../../host/processes/process.js';
import { digestOf } from '../../integrity/digest.js';
import { admits, providersOwed, requireAdmitted } from '../../policy/admission.js';
import { EXITS_PROVIDER, TESTS_PROVIDER } from '../../policy/policy.js';
import { EXIT_FORMAT } from '../../verdict/evaluation.js';
import type { RunFacts } from '../../verdict/rules/runs.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { overwrittenOutputs } from '../../workspace/running/commands.js';
import { endOfOutput, errorIn } from '../../workspace/running/output.js';
import { explainSilentFailures } from '../experiment/read-trial.js';
import type { Observed } from '../experiment/subject.js';
import type { EvidenceReader } from './evidence-reader.js';

/** One command's run, with what its output says of it. */
export interface RunRead extends RunFacts {
  /** Why an output could not be read, and the end of what it printed. */
  explanation: string;
  /** It exited with an error, and its results have failed tests to show for it. */
  reportedFailures: boolean;
}

/** Clocks of containers and network disks drift a little. */
const CLOCK_SLACK_MS = 2_000;

/** Reads a run's outputs, and gives the reason for the last that could not be read. */
async function readOutputs(reader: EvidenceReader, run: CommandRun, files: readonly WorkspaceFile[]): Promise<string> {
  const {
    plan,
    workspace: { warnings },
  } = reader;
  const { name } = run;
  const owed = providersOwed(plan, name);
  const intendedFor = owed.length === 1 ? owed[0] : undefined;
  // The policy's own command may write more than it is named for. One that the caller picked is refused for it.
  const isPolicys = [...plan.rules.values()].some((rule) => rule.run?.includes(name));
  let unreadable = '';
  for (const file of files) {
    const { path } = file;
    const offer = { kind: 'output', command: name, path, namedFor: reader.namedFor(path) } as const;
    const mayFeed = (provider: string) => !isPolicys || admits(plan, provider, offer);
    const fed = await reader.readFile(file, 'candidate', 'command', intendedFor, mayFeed).catch(asRefusal);
    if (!(fed instanceof GatewrightError)) requireAdmitted(plan, isPolicys ? [] : fed, offer);
    else if (fed.code === 'evidence-fixed')
      warnings.push(
        `${quote(path)} is an output of "${name}", which the policy does not name for results of its kind, so it was passed over.`,
      );
    else if (fed.code === 'format-unknown')
      warnings.push(`${quote(path)} is an output of "${name}" but not a result file, so it was passed over.`);
    else if (fed.code === 'format-foreign') reader.collection.partial.push(fed.message.replace(/\.$/, ''));
    else if (run.ok) throw fed;
    else unreadable = `${fed.message} `;
  }
  return unreadable;
}

/** A task cache puts an old report back in place of running anything. Such a file is no more than one that was found. */
function noteOldReports(
  { collection, workspace: { warnings } }: EvidenceReader,
  { name, outputs, leftOver, startedAt }: CommandRun,
): void {
  const isReplayed = (path: string) => (collection.ranAt.get(path) ?? Infinity) < startedAt - CLOCK_SLACK_MS;
  const replayed = collection.files.filter(
    ({ path, origin }) => origin === 'command' && isReplayed(path) && outputs.some((file) => file.path === path),
  );
  for (const file of replayed) file.origin = 'workspace';
  if (replayed.length > 0)
    warnings.push(
      `The times in ${quoteSome(replayed.map(({ path }) => path))} are from before "${name}" started, as when a task cache replays a report, so it does not count as executed. Turn that cache off for the command.`,
    );
  if (leftOver.length > 0)
    warnings.push(
      `"${name}" did not rewrite ${quoteSome(leftOver)}, which its outputs match, so that was left out. Delete it if it is obsolete.`,
    );
}

function addExit(
  { collection }: EvidenceReader,
  { name, exitCode }: CommandRun,
  provider: string,
  counts: Counts,
): void {
  collection.files.push({
    path: name,
    role: 'candidate',
    format: EXIT_FORMAT,
    provider,
    digest: digestOf([name, exitCode]),
    counts,
    origin: 'command',
  });
}

/** A step that fails before any test has run stands for the tests that it kept from running. */
function addLoadFailure(reader: EvidenceReader, run: CommandRun): void {
  const tests = reader.collection.tables(testTables).candidate;
  tests.add({
    name: `(${run.name} ${describeEnding(run)})`,
    status: 'errored',
    isSuite: true,
    failure: () => errorIn(run, reader.workspace.root),
  });
  addExit(reader, run, TESTS_PROVIDER, tests.endFile());
}

export async function readRun(reader: EvidenceReader, run: CommandRun, { base }: Observed): Promise<RunRead> {
  const {
    plan,
    collection,
    workspace: { root },
  } = reader;
  const { name, ok, outputs } = run;
  const tests = collection.tables(testTables).candidate;
  const failures = () => (tests.totals.failed ?? 0) + (tests.totals.errored ?? 0);
  const earlier = failures();
  const isPrepare = plan.prepare.includes(name);
  const overwritten = overwrittenOutputs(run);
  const unreadable = isPrepare
    ? ''
    : await readOutputs(
        reader,
        run,
        outputs.filter((file) => !overwritten.includes(file)),
      );
  noteOldReports(reader, run);
  explainSilentFailures(tests.named, run, root);

  const hasExited = run.ending === 'exit';
  const isPlain = hasExited && plan.rules.get(EXITS_PROVIDER)?.run?.includes(name) === true;
  if (isPlain) addExit(reader, run, EXITS_PROVIDER, { commands: 1, failed: Number(!ok) });
  const unserved = isPrepare ? [] : providersOwed(plan, name).filter((provider) => !reader.yields(provider, outputs));
  // Where the same command runs tests on the base, the change is why it runs none here.
  const didNotLoad =
    isPrepare || (unserved.includes(TESTS_PROVIDER) && base !== undefined && totalOf(base, 'passed') > 0);
  if (hasExited && !ok && didNotLoad && plan.rules.has(TESTS_PROVIDER)) addLoadFailure(reader, run);
  const reportedFailures = hasExited && !ok && failures() > earlier;
  return {
    name,
    ok,
    unserved,
    reportedFailures,
    unwritten: isPrepare ? [] : run.unwritten,
    ending: describeEnding(run),
    overwritten: overwritten.map(({ path }) => path),
    judgedByGate: isPlain,
    explanation: unreadable + endOfOutput(run, root),
  };
}
