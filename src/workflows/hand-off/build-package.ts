import { refuse } from '../../core/errors.js';
import { sortBy } from '../../core/order.js';
import { quoteSome } from '../../core/text.js';
import { parsePlan } from '../../execution-package/build.js';
import { criterionWarnings } from '../../execution-package/criteria.js';
import { firstReady } from '../../execution-package/graph.js';
import {
  assemblePackage,
  type ExecutionPackage,
  packageSchema,
  unprovenTasks,
} from '../../execution-package/package.js';
import {
  continuePlan,
  joinPlans,
  normalisePlan,
  type Plan,
  type SealedPlan,
  sealedPlanSchema,
} from '../../execution-package/plan.js';
import type { LoosenedTerm } from '../../execution-package/terms.js';
import { commandFor, loosenedFindings, loosenedTerms } from '../../execution-package/terms.js';
import { findPack } from '../../packs/compose.js';
import { strongestOf } from '../../policy/intent.js';
import { commandNamed } from '../../policy/policy.js';
import { isPostgres } from '../../store/open-store.js';
import { requireSameWorkspace } from '../../verdict/standing.js';
import { approvalsOf, askForApproval } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { exportRecord, readDocument, storeRecord } from '../../workspace/records.js';
import { asJob, PENDING_ADVICE, resultFiles } from '../../workspace/running/jobs.js';
import { signerWarnings } from '../../workspace/signers.js';
import { catalogOf, openGoverned, type Workspace } from '../../workspace/workspace.js';
import { openCheckout } from '../verify/genuine.js';
import { giveUpClaims } from './claims.js';
import type { Building, Earlier } from './completions.js';
import { provenEarlier, provenNow, rewordedIn } from './completions.js';
import { latestPackages, logBuilt, readPackage } from './find-package.js';
import { deriveBindings } from './package-state.js';
import { TaskTests } from './prove-tasks.js';

async function readEarlier(workspace: Workspace, argument: unknown): Promise<Earlier> {
  const { content, ...opened } = await readPackage(workspace, argument);
  if (!('format' in content))
    return refuse('package-invalid', 'Only a Gatewright package can be continued. Write its tasks as a new plan.');
  requireSameWorkspace(workspace, content);
  return { ...opened, content };
}

/** A task's `run` and `packs` must exist, and packs get their full ids. */
async function withKnownNames(workspace: Workspace, plan: Plan): Promise<Plan> {
  const { catalog } = await catalogOf(workspace);
  const tasks = plan.tasks?.map((task) => {
    for (const name of task.run ?? []) commandNamed(workspace.policy, name);
    return task.packs ? { ...task, packs: task.packs.map((name) => findPack(catalog, name).pin.id) } : task;
  });
  return tasks ? { ...plan, tasks } : plan;
}

interface BuildArguments {
  plan?: unknown;
  from?: unknown;
  join?: string[] | undefined;
  agent?: string | undefined;
  export?: boolean | undefined;
}

async function readPlans(workspace: Workspace, args: BuildArguments) {
  if (args.plan === undefined && args.from === undefined) refuse('arguments-invalid', 'Give "plan", "from" or both.');
  const { value, where } = await readDocument(workspace, args.plan ?? {}, 'plan');
  const given = await withKnownNames(workspace, parsePlan(value, where));
  if (args.join?.length && args.from === undefined) refuse('arguments-invalid', '"join" needs "from".');
  const earlier: Earlier[] = [];
  for (const name of args.from === undefined ? [] : [args.from, ...(args.join ?? [])])
    earlier.push(await readEarlier(workspace, name));
  const [first, ...forks] = earlier.map(({ content }) => sealedPlanSchema.strip().parse(content));
  const plan = normalisePlan(first ? continuePlan(joinPlans(first, forks), given) : given);
  if (workspace.root.split('/').length > 2 && JSON.stringify(plan).includes(workspace.root))
    refuse('package-local-path', "The plan holds this workspace's absolute path. Write paths relative to it.");
  return { given, earlier, plan };
}

/** Starting a feature afresh, or from an old package, is no way around the terms of its newest. */
async function loosenedBy(
  workspace: Workspace,
  plan: SealedPlan,
  earlier: readonly Earlier[],
): Promise<LoosenedTerm[] | undefined> {
  const [newest] = await latestPackages({ ...workspace, warnings: [] }, plan.featureId);
  const bound = [packageSchema.safeParse(newest?.record.body).data, ...earlier.map(({ content }) => content)].filter(
    (content) => content !== undefined,
  );
  const loosened = new Map(bound.flatMap((content) => loosenedTerms(content, plan)).map((one) => [one.term, one]));
  return loosened.size > 0 ? sortBy(loosened.values(), ({ term }) => term) : undefined;
}

function progressWarnings(
  content: ExecutionPackage,
  listed: readonly string[],
  earlier: Earlier | undefined,
): string[] {
  const reworded = Object.entries(earlier ? rewordedIn(earlier.content, content) : {}).filter(
    ([, ids]) => ids.size > 0,
  );
  const pending = content.pendingTasks.map(({ taskId }) => taskId).filter((taskId) => listed.includes(taskId));
  const unproven = unprovenTasks(content).filter((taskId) => listed.includes(taskId));
  const warnings = reworded.map(
    ([what, ids]) => `These ${what} differ from the earlier package's: ${quoteSome([...ids])}.`,
  );
  if (content.dirty)
    warnings.unshift(
      'There are uncommitted edits. A package does not carry them, so it is stale anywhere else. Commit and push, then build again.',
    );
  if (pending.length > 0)
    warnings.push(
      `Still pending: ${quoteSome(pending)}. Each needs a report on the current source, and so do the tasks that it depends on.`,
    );
  if (unproven.length > 0)
    warnings.push(
      `No proof is named for ${quoteSome(unproven)}, so a release shows it as unproven. Give a task "tests": globs over the names of the tests that prove it.`,
    );
  return warnings;
}

function gateWarnings({ policy }: Workspace, { gates = [] }: SealedPlan): string[] {
  const unknown = gates.filter(
    (gate) => gate.evidenceRequired && !commandFor(policy, gate) && !/^\w+:\S+$/.test(gate.command),
  );
  if (unknown.length === 0) return [];
  const known = quoteSome(Object.keys(policy.commands ?? {})) || 'none';
  return [
    `The policy does not run ${quoteSome(unknown.map(({ command }) => command))}, so a person must vouch for it at the release. A gate's command may be the name of a policy command (${known}), or the id of a pack.`,
  ];
}

async function build(args: BuildArguments, call: Call) {
  const checkout = await openCheckout(call);
  const { workspace, source } = checkout;
  const { given, earlier, plan } = await readPlans(workspace, args);
  const startBase = plan.tasks.some(({ tests }) => tests)
    ? (earlier[0]?.content.startBase ?? workspace.base)
    : undefined;
  const building: Building = {
    checkout,
    plan,
    earlier,
    tests: new TaskTests(workspace, startBase, call),
    warnings: [],
  };
  const now = await provenNow(building, given.completed ?? []);
  const content = assemblePackage({
    plan,
    proofs: [...now, ...(await provenEarlier(building, now))],
    workspaceId: workspace.id,
    commit: workspace.head ?? null,
    dirty: source.dirty,
    bindings: await deriveBindings(workspace, source),
    previous: earlier[0]?.packageId,
    joined: earlier.length > 1 ? earlier.slice(1).map(({ packageId }) => packageId) : undefined,
    startBase,
    loosened: await loosenedBy(workspace, plan, earlier),
  });
  const record = await storeRecord(workspace, 'execution-package', content);
  await logBuilt(workspace, record);
  await giveUpClaims(workspace, content, args.agent);
  const unaccepted = loosenedFindings(content, await approvalsOf(workspace));
  return {
    package: record.digest,
    uri: `gatewright://packages/${record.digest}`,
    ...(args.export && exportRecord(workspace, record)),
    featureId: content.featureId,
    commit: workspace.head,
    intent: strongestOf(now.map(({ report }) => report?.body.intent)),
    needsHuman: unaccepted.length > 0,
    completedCount: content.completedTaskEvidence.length,
    pendingCount: content.pendingTasks.length,
    firstPendingTaskId: firstReady(content.pendingTasks),
    pendingTasks: content.pendingTasks,
    next: unaccepted.flatMap(({ message, remedy }) => [
      `${message} ${remedy}`,
      askForApproval(workspace, record.digest),
    ]),
    warnings: [
      ...progressWarnings(
        content,
        now.map(({ taskId }) => taskId),
        earlier[0],
      ),
      ...gateWarnings(workspace, content),
      ...building.warnings,
      ...criterionWarnings(given),
      // Whoever shares the store needs no key.
      ...(args.export && !isPostgres(call.session.state) ? signerWarnings(workspace, 'execution-package') : []),
    ],
  };
}

/** Completing a task that names tests may run the base, which can outlast a client's patience. */
export async function buildPackage(args: BuildArguments, call: Call) {
  const { given, plan } = await readPlans(await openGoverned(call.session), args);
  const listed = new Set(given.completed?.map(({ taskId }) => taskId));
  if (!plan.tasks.some(({ taskId, tests }) => tests && listed.has(taskId))) return build(args, call);
  const result = await asJob(
    call,
    ['package', args],
    (job) => build(args, job),
    resultFiles([args.plan, args.from, ...(args.join ?? [])]),
  );
  return result ?? { pending: true, pendingTasks: [], next: [PENDING_ADVICE], warnings: [] };
}
