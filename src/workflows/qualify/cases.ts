import { asRefusal, attempt, GatewrightError } from '../../core/errors.js';
import { mapValues } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { Collection } from '../../evidence/collection.js';
import { testTables } from '../../evidence/providers/tests.js';
import { isWhollyRun, testSelector } from '../../evidence/tables/tests.js';
import { readBounded } from '../../host/files.js';
import { expand } from '../../host/find-files.js';
import { streamOf, type WorkspaceFile } from '../../host/paths.js';
import { describeEnding } from '../../host/processes/process.js';
import { commandNamed, outputsOf } from '../../policy/policy.js';
import type { QualificationPlan } from '../../policy/qualification.js';
import type { Capture } from '../../qualification/privacy.js';
import type { Call } from '../../workspace/call.js';
import type { RunOptions } from '../../workspace/running/commands.js';
import { type CommandRun, runCommand } from '../../workspace/running/commands.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Executor, QualificationInput } from './runner.js';

/** A plan's cases and checks as policy commands. Each command runs once, however many cases read it. */
export class PlanCommands {
  readonly #runs = new Map<string, Promise<CommandRun>>();
  readonly #tests = new Map<string, Promise<Collection | undefined>>();
  readonly finished: CommandRun[] = [];
  #options: RunOptions = {};

  constructor(
    readonly workspace: Workspace,
    readonly plan: QualificationPlan,
    readonly call: Call,
  ) {}

  #run(name: string, signal: AbortSignal): Promise<CommandRun> {
    const { workspace, plan, call } = this;
    const env = { GATEWRIGHT_CANARY: plan.canaries?.[0] };
    const run =
      this.#runs.get(name) ??
      runCommand(
        workspace,
        name,
        { ...call, signal: AbortSignal.any([signal, call.signal]) },
        { ...this.#options, env, outputBytes: LIMITS.capturedOutputBytes },
      ).then((result) => {
        this.finished.push(result);
        return result;
      });
    this.#runs.set(name, run);
    return run;
  }

  async #readTests({ outputs }: CommandRun): Promise<Collection | undefined> {
    const collection = new Collection({ columns: {} });
    for (const file of outputs) {
      const read = await collection
        .read({ path: file.path, role: 'candidate', origin: 'command', bytes: streamOf(file) })
        .catch(asRefusal);
      if (read instanceof GatewrightError && read.code === 'evidence-invalid') return undefined;
    }
    return collection;
  }

  /** Every pattern must select a test, and every selected test must have run and passed. */
  async #selectedPass(run: CommandRun, patterns: readonly string[]): Promise<boolean> {
    const reading = this.#tests.get(run.name) ?? this.#readTests(run);
    this.#tests.set(run.name, reading);
    const tests = [...((await reading)?.tables(testTables).candidate.named ?? [])];
    // A failed exit that no failed test explains means that the run itself went wrong.
    return (
      run.ending === 'exit' &&
      (run.ok || tests.some(([, { failed }]) => failed > 0)) &&
      patterns.every((pattern) => {
        const selects = testSelector(pattern);
        const selected = tests.filter(([name]) => selects(name));
        return selected.length > 0 && selected.every(([, test]) => test.failed === 0 && isWhollyRun(test));
      })
    );
  }

  callbacks(options: RunOptions): Pick<QualificationInput, 'executors' | 'evidenceChecks' | 'privacyCaptures'> {
    this.#options = options;
    const executors = this.plan.cases.flatMap(({ id, run: name, tests }): [string, Executor][] => {
      if (name === undefined) return [];
      return [
        [
          id,
          async ({ signal }) => {
            const run = await this.#run(name, signal);
            if (run.ending !== 'exit') return { outcome: run.ending };
            // An output that the run did not write may be left from another run, or made by hand.
            const passed = run.unwritten.length === 0 && (tests ? await this.#selectedPass(run, tests) : run.ok);
            return { outcome: passed ? 'pass' : 'fail' };
          },
        ],
      ];
    });
    return {
      executors: Object.fromEntries(executors),
      evidenceChecks: mapValues(
        this.plan.checks ?? {},
        (name) =>
          async ({ signal }: { signal: AbortSignal }) =>
            !(await this.#run(name, signal)).ok,
      ),
      privacyCaptures: () => this.#captures(),
    };
  }

  /** A surface that could not be captured whole is left out, and so fails the scan. */
  #captures(): Capture[] {
    const {
      workspace: { policy },
      plan,
      finished,
    } = this;
    const joined = (files: WorkspaceFile[]) =>
      Buffer.concat(
        files.flatMap(({ absolute, path }) => [
          Buffer.from(`\0${path}\0`),
          readBounded(absolute, path, LIMITS.jsonFileBytes),
        ]),
      );
    const streams =
      finished.length > 0 && finished.length === this.#runs.size && !finished.some(({ truncated }) => truncated)
        ? (['stdout', 'stderr'] as const)
        : [];
    const reports = finished.flatMap(({ name }) => outputsOf(commandNamed(policy, name)));
    const named = Object.entries({ ...plan.captures, 'test-report': reports }).flatMap(([surface, patterns]) => {
      const content = attempt(() =>
        surface === 'test-report' || patterns.every((pattern) => expand(this.workspace, pattern).length > 0)
          ? joined(patterns.flatMap((pattern) => expand(this.workspace, pattern)))
          : undefined,
      );
      return content === undefined || content instanceof GatewrightError ? [] : [{ surface, content }];
    });
    return [
      ...streams.map((surface) => ({ surface, content: Buffer.concat(finished.map((run) => run[surface])) })),
      { surface: 'thrown-error', content: finished.map(describeEnding).join('\n') },
      ...named,
    ];
  }
}
