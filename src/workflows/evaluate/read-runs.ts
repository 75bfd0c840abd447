import { asRefusal, GatewrightError } from '../../core/errors.js';
import { quote, quoteSome } from '../../core/text.js';
import { totalOf } from '../../evidence/test-run.js';
import type { TrialResult } from '../../experiments/trial.js';
import type { WorkspaceFile } from '../../host/paths.js';
import { describeEnding } from '../../host/processes/process.js';
import { addExit, addExitTest, readRuns } from '../../lab/read-run.js';
import { admits, providersOwed, requireAdmitted } from '../../policy/admission.js';
import { EXITS_PROVIDER, TESTS_PROVIDER } from '../../policy/policy.js';
import type { RunFacts } from '../../verdict/rules/runs.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { overwrittenOutputs } from '../../workspace/running/commands.js';
import { endOfOutput, errorIn } from '../../workspace/running/output.js';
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

/** The change's own run, as far as it can be read without the base. */
export interface OwnRun {
  result: TrialResult;
  explained: string[];
  /** By command: the outputs that a later one wrote again, and why another could not be read. */
  unread: Map<string, { overwritten: string[]; reason: string }>;
}

/** Reads the change's own run as a trial is read, but takes in all that the policy admits. */
export async function readOwnRun(reader: EvidenceReader, runs: readonly CommandRun[]): Promise<OwnRun> {
  const { plan, collection, workspace } = reader;
  const unread: OwnRun['unread'] = new Map();
  const commands = { prepare: plan.prepare, tests: plan.rules.get(TESTS_PROVIDER)?.run ?? [] };
  const read = await readRuns(workspace.root, runs, commands, {
    collection,
    async readOutputs(run) {
      const overwritten = overwrittenOutputs(run);
      const files = plan.prepare.includes(run.name) ? [] : run.outputs.filter((file) => !overwritten.includes(file));
      const reason = await readOutputs(reader, run, files);
      unread.set(run.name, { overwritten: overwritten.map(({ path }) => path), reason });
      noteOldReports(reader, run);
      if (isJudgedByExit(reader, run))
        addExit(collection, run, EXITS_PROVIDER, { commands: 1, failed: Number(!run.ok) });
    },
  });
  return { ...read, unread };
}

const isJudgedByExit = ({ plan }: EvidenceReader, { name, ending }: CommandRun) =>
  ending === 'exit' && plan.rules.get(EXITS_PROVIDER)?.run?.includes(name) === true;

/** What one command of the change's own run comes to, now that the base's is known. */
export function concludeRun(
  reader: EvidenceReader,
  run: CommandRun,
  own: OwnRun,
  base: TrialResult | undefined,
): RunRead {
  const { plan, workspace } = reader;
  const { name, ok, outputs } = run;
  const { overwritten = [], reason = '' } = own.unread.get(name) ?? {};
  const isPrepare = plan.prepare.includes(name);
  const unserved =
    isPrepare || (run.isSilent && run.ending === 'exit')
      ? []
      : providersOwed(plan, name).filter((provider) => !reader.yields(provider, outputs));
  // Where the same command runs tests on the base, the change is why it runs none here.
  const didNotLoad =
    isPrepare || (unserved.includes(TESTS_PROVIDER) && base !== undefined && totalOf(base, 'passed') > 0);
  const standsForTests = run.ending === 'exit' && !ok && didNotLoad && plan.rules.has(TESTS_PROVIDER);
  // A step that fails before any test has run stands for the tests that it kept from running.
  if (standsForTests)
    addExitTest(reader.collection, run, {
      name: `(${name} ${describeEnding(run)})`,
      status: 'errored',
      isSuite: true,
      failure: () => errorIn(run, workspace.root),
    });
  return {
    name,
    ok,
    unserved,
    overwritten,
    reportedFailures: standsForTests || own.explained.includes(name),
    unwritten: isPrepare ? [] : run.unwritten,
    ending: describeEnding(run),
    judgedByGate: isJudgedByExit(reader, run),
    explanation: reason + endOfOutput(run, workspace.root),
  };
}
