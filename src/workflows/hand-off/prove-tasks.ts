import { refuse } from '../../core/errors.js';
import { quote, quoteSome } from '../../core/text.js';
import type { TestNames } from '../../evidence/tables/tests.js';
import { testSelector } from '../../evidence/tables/tests.js';
import { isRed, tallyIn } from '../../evidence/test-run.js';
import type { Task } from '../../execution-package/plan.js';
import type { Selection, TestProof } from '../../execution-package/test-proof.js';
import { newlyPassing, passedIn, recheckProblem, selectionProblem } from '../../execution-package/test-proof.js';
import { runBase } from '../../experiments/controls.js';
import { CONTROL, runOne } from '../../experiments/trial.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { materialsOf } from '../../lab/materials.js';
import { ScratchLab } from '../../lab/scratch-lab.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import type { Call } from '../../workspace/call.js';
import { guardedRun } from '../../workspace/running/guarded-run.js';
import { sourceChanges } from '../../workspace/scan/source-state.js';
import { testNamesIn } from '../../workspace/stored/test-names.js';
import type { Workspace } from '../../workspace/workspace.js';
import { planEvaluation } from '../evaluate/plan.js';

/** A base's run, as far as it can tell that a test is new work. */
interface BaseOutcomes {
  commit: string;
  passes(name: string): boolean;
  isReliable(name: string): boolean;
}

/** Runs the tests on one commit, or takes that run from the cache. The floors need not ask for it. */
async function outcomesAt(commit: string, report: Evaluation, call: Call): Promise<BaseOutcomes | undefined> {
  const planned = await planEvaluation({ packs: ['core:tests/passing'] }, call);
  const { source, evidence } = planned;
  const workspace = { ...planned.workspace, base: commit };
  const rule = evidence.rules.get(TESTS_PROVIDER);
  const run = rule?.run ?? report.runs.map(({ name }) => name);
  if (run.length === 0) return undefined;
  const changes = await sourceChanges(workspace, source);
  const materials = await materialsOf(workspace, source, changes, { ...rule, run, prepare: evidence.prepare });
  if (!materials) return undefined;
  const { result } = await guardedRun(workspace, source, call.signal, async (_, site) => {
    const lab = await ScratchLab.open(materials, call, { installedElsewhere: site?.installFolders() });
    const base = await runBase(lab, []);
    // On a red base a test may be failing only because it cannot run in a scratch tree.
    return { ...base, control: isRed(base.run) ? await runOne(lab, CONTROL) : undefined };
  });
  const { run: base, flaky, control } = result;
  return {
    commit,
    passes: (name) => tallyIn(base, name).passed > 0 && tallyIn(base, name).failed === 0,
    isReliable: (name) =>
      !flaky.includes(name) && base.ending !== 'timed-out' && (!control || tallyIn(control, name).passed > 0),
  };
}

const UNKNOWN_NAMES = 'this store does not have the names of its tests. Call evaluate_gates here, with test results';

/** Checks tasks' tests against reports. Each report is read, and each base run, at most once. */
export class TaskTests {
  readonly #names = new Map<string, TestNames | undefined>();
  readonly #bases = new Map<string, BaseOutcomes | undefined>();

  constructor(
    private readonly workspace: Workspace,
    private readonly startBase: string | undefined,
    private readonly call: Call,
  ) {}

  async #select({ tests = [] }: Task, { digest }: SignedRecord<Evaluation>): Promise<Selection[] | undefined> {
    if (!this.#names.has(digest)) this.#names.set(digest, await testNamesIn(this.workspace, digest));
    const names = this.#names.get(digest);
    return (
      names &&
      tests.map((glob) => {
        const selects = testSelector(glob);
        return { glob, passed: names.passed.filter(selects), others: names.others.filter(selects) };
      })
    );
  }

  /** Why a task's earlier proof does not hold for a new report, if it does not. */
  async recheck(
    task: Task,
    report: SignedRecord<Evaluation>,
    earlier: TestProof | undefined,
  ): Promise<string | undefined> {
    if (!task.tests) return undefined;
    const selections = await this.#select(task, report);
    return selections ? recheckProblem(selections, earlier) : UNKNOWN_NAMES;
  }

  /** Refuses unless the task's tests passed in the report, and one of them did not at the base. */
  async prove(task: Task, report: SignedRecord<Evaluation>): Promise<TestProof> {
    const { taskId } = task;
    const reject = (reason: string) =>
      refuse('package-completion-invalid', `Task ${quote(taskId)} cannot be completed by ${report.digest}: ${reason}.`);
    const selections = (await this.#select(task, report)) ?? reject(UNKNOWN_NAMES);
    const problem = selectionProblem(selections);
    if (problem) reject(problem);
    const passed = passedIn(selections);
    let doubtful: string[] | undefined;
    for (const commit of await this.#commits()) {
      if (!this.#bases.has(commit)) this.#bases.set(commit, await outcomesAt(commit, report.body, this.call));
      const base = this.#bases.get(commit);
      if (!base) break;
      const count = newlyPassing(passed, base).length;
      if (count > 0) return { taskId, passed: passed.length, newlyPassing: count, base: base.commit };
      doubtful = passed.filter((name) => !base.passes(name));
    }
    if (!doubtful)
      return reject(
        'its tests cannot be run on the base. That needs a git commit, and a test command under evidence.tests.run in the policy',
      );
    return reject(
      doubtful.length > 0
        ? `${quoteSome(doubtful)} is flaky at the base, or does not pass in a scratch tree, so the base shows nothing`
        : `${quoteSome(passed)} passed at the base too, so no test shows the work. Add one that fails without it`,
    );
  }

  /** Today's base, and then the one that the work began on, if it is in the history here. */
  async #commits(): Promise<string[]> {
    const {
      base,
      head,
      session: { git },
    } = this.workspace;
    const start = this.startBase && head && (await git?.commit(this.startBase));
    const isAncestor = start && (await git?.mergeBase(start, head)) === start;
    return [...new Set([base, isAncestor ? start : undefined])].filter((commit) => commit !== undefined);
  }
}
