import { refuse } from '../../core/errors.js';
import { label, quote } from '../../core/text.js';
import type { TestNames } from '../../evidence/tables/tests.js';
import { testSelector } from '../../evidence/tables/tests.js';
import type { Task } from '../../execution-package/plan.js';
import type { Selection, TestProof } from '../../execution-package/test-proof.js';
import { passedIn, recheckProblem, selectionProblem } from '../../execution-package/test-proof.js';
import { type Shown, testsThatShow } from '../../experiments/task-proof.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { unconfinedChoice } from '../../lab/confinement/choice.js';
import { materialsOf } from '../../lab/materials.js';
import { ScratchLab } from '../../lab/scratch-lab.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import type { Call } from '../../workspace/call.js';
import { guardedRun } from '../../workspace/running/guarded-run.js';
import { testNamesIn } from '../../workspace/stored/test-names.js';
import type { Workspace } from '../../workspace/workspace.js';
import { planAgainst } from '../evaluate/plan-against.js';
import { questionOf } from '../experiment/question.js';

const NAMED_TESTS = 3;

/** Tries tests on the source of one commit. The floors need not ask for that. */
async function shownAgainst(
  commit: string,
  names: readonly string[],
  report: Evaluation,
  call: Call,
): Promise<Shown | undefined> {
  const plan = await planAgainst(commit, [], call);
  const { workspace, source, changes, evidence } = plan;
  const rule = evidence.rules.get(TESTS_PROVIDER);
  const run = rule?.run ?? report.runs.map(({ name }) => name);
  const materials = run.length > 0 && (await materialsOf(workspace, source, changes, { ...rule, run }));
  if (!materials) return undefined;
  const { result } = await guardedRun(workspace, source, call.signal, async (_, site) => {
    const installedElsewhere = site?.installFolders() ?? [];
    const lab = await ScratchLab.open(materials, call, { installedElsewhere });
    const risky = lab.enclosure.level === 'none' ? (unconfinedChoice(workspace.session) ?? 'undecided') : 'run';
    const change = await questionOf(plan, materials, { touched: [], risky }, 1, installedElsewhere);
    return testsThatShow(names, change, lab).finally(() => lab.close());
  });
  return result;
}

const UNKNOWN_NAMES = 'this store does not have the names of its tests. Call evaluate_gates here, with test results';

/** Checks tasks' tests against reports. Each report is read at most once. */
export class TaskTests {
  readonly #names = new Map<string, TestNames | undefined>();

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

  /** Refuses unless the task's tests passed in the report, and one of them fails on the base's source. */
  async prove(task: Task, report: SignedRecord<Evaluation>): Promise<TestProof> {
    const { taskId } = task;
    const reject = (reason: string) =>
      refuse('package-completion-invalid', `Task ${quote(taskId)} cannot be completed by ${report.digest}: ${reason}.`);
    const selections = (await this.#select(task, report)) ?? reject(UNKNOWN_NAMES);
    const problem = selectionProblem(selections);
    if (problem) reject(problem);
    const passed = passedIn(selections);
    let why =
      'its tests cannot be run on the base. That needs a git commit, and a test command under evidence.tests.run in the policy';
    for (const base of await this.#commits()) {
      const shown = await shownAgainst(base, passed, report.body, this.call);
      if (!shown) break;
      if ('problem' in shown) why = shown.problem;
      else {
        const provenBy = shown.proving.slice(0, NAMED_TESTS).map((name) => label(name, 200));
        return { taskId, passed: passed.length, newlyPassing: shown.proving.length, provenBy, base };
      }
    }
    return reject(why);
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
