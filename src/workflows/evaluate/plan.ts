import { refuse } from '../../core/errors.js';
import type { Change } from '../../core/files/change.js';
import { quoteSome } from '../../core/text.js';
import { findPack } from '../../packs/compose.js';
import type { ExpandedFloors, Floor, ProjectFloors } from '../../packs/floors.js';
import { expandFloorPacks, usedPackId } from '../../packs/floors.js';
import type { ResolvedBinding } from '../../packs/resolve.js';
import { metricsReadBy, resolveAgainst } from '../../packs/resolve.js';
import type { EvidenceArguments } from '../../policy/admission.js';
import { planEvidence } from '../../policy/admission.js';
import { excusedFloors, floorsNeedingIntent } from '../../policy/excuses.js';
import type { Intent } from '../../policy/intent.js';
import { derivesIntent } from '../../policy/intent.js';
import type { Approvals } from '../../verdict/approvals.js';
import { approvalsOf } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { explainingPacks } from '../../workspace/governance/governance.js';
import { changesNoCode, standingIntent } from '../../workspace/intents.js';
import { requireRunnable } from '../../workspace/running/commands.js';
import { changedCodeOf } from '../../workspace/scan/changed-code.js';
import { sourceChanges, sourceStateOf, survey } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import { catalogOf, openJudged } from '../../workspace/workspace.js';
import type { Subject } from '../experiment/subject.js';
import type { AssertedMetrics } from './asserted-metrics.js';
import { readAssertedMetrics } from './asserted-metrics.js';
import { readBinding, resolveDraft } from './resolve-binding.js';

export interface EvaluateArguments extends EvidenceArguments {
  binding?: unknown;
  packs?: string[] | undefined;
  parameters?: Record<string, number> | undefined;
  metrics?: unknown;
  intent?: Intent | undefined;
  reason?: string | undefined;
  export?: boolean | undefined;
}

/** What one evaluation will run, read and judge. */
export interface EvaluationPlan extends Subject {
  args: EvaluateArguments;
  /** Undefined where there is no commit to compare with. */
  changes: Change[] | undefined;
  excused: Floor[];
  /** The floors that do not apply only because no intent was stated, and the policy derives none. */
  awaitingIntent: Floor[];
  /** The floors that apply, as the record names them. */
  floors: ProjectFloors;
  /** The binding before the data has shown its slices. */
  provisional: ResolvedBinding;
  resolve(slices: readonly string[]): ResolvedBinding;
  asserted: AssertedMetrics | undefined;
  /** Read before any command runs, so that none can add one. */
  approvals: Approvals;
}

/** Only pinned providers are read, and a floor's predicate could be true of metrics that are absent. */
function pinnedProviders({ binding }: ResolvedBinding, { floors }: ExpandedFloors): string[] {
  const providers = binding.spec.metricProviders.map(({ id }) => id);
  const unpinned = [...metricsReadBy(floors.map(({ pack }) => pack)).keys()].filter((id) => !providers.includes(id));
  if (unpinned.length > 0)
    refuse('binding-invalid', `metricProviders must pin ${quoteSome(unpinned)}, which a floor reads.`);
  return providers;
}

/** All that can be refused without running anything is refused here. */
export async function planEvaluation(args: EvaluateArguments, { session }: Call): Promise<EvaluationPlan> {
  const begun = survey(session);
  const workspace = await openJudged(session);
  const { packs, parameters } = args;
  const [source, loaded] = await Promise.all([sourceStateOf(workspace, begun), catalogOf(workspace)]);
  const changes = await sourceChanges(workspace, source);

  const whole =
    args.binding === undefined ? undefined : await readBinding(workspace, args.binding, { packs, parameters });
  const named =
    whole?.spec.packs.map(({ id }) => id) ??
    explainingPacks(loaded, () => (packs ?? []).map((name) => findPack(loaded.catalog, name).pin.id));
  const excused = excusedFloors(workspace, changes).filter((floor) => !named.includes(floor.pack.pin.id));
  const changed = await changedCodeOf(workspace, changes);
  const intent = await standingIntent(workspace, changed, args.intent);
  if (changesNoCode(changed)) workspace.warnings.push('No code changed, only prose or types, so this is a refactor.');
  else if (args.intent && intent !== args.intent)
    workspace.warnings.push(
      `It was judged as a ${intent}, since that intent was stated for some of this same code, or in a commit subject. If that was a mistake, a person can approve what it holds.`,
    );
  const awaitingIntent =
    intent || derivesIntent(workspace.policy)
      ? []
      : floorsNeedingIntent(workspace.floors, workspace.builtIns).filter(
          (floor) => !named.includes(floor.pack.pin.id) && !excused.includes(floor),
        );
  const floors = floorsApplying(workspace, [...excused, ...awaitingIntent]);
  const expanded = expandFloorPacks(floors, loaded.catalog);
  const resolve = (slices: readonly string[]) =>
    whole
      ? explainingPacks(loaded, () => resolveAgainst(whole, loaded.catalog, expanded))
      : resolveDraft({ packs, parameters, slices }, loaded, expanded, session.now());

  const provisional = resolve([]);
  // Until the trusted branch is fetched there is no policy, and so no command to run.
  const run = workspace.toFetch && workspace.digest === null ? [] : args.run;
  const evidence = planEvidence(workspace.policy, workspace.builtIns, pinnedProviders(provisional, expanded), {
    ...args,
    run,
  });
  const asserted =
    args.metrics === undefined ? undefined : await readAssertedMetrics(workspace, args.metrics, evidence);
  requireRunnable(workspace, [...evidence.prepare, ...evidence.commands]);
  const wanted = metricsReadBy([...provisional.packs, ...(provisional.floors?.floors ?? []).map(({ pack }) => pack)]);
  const approvals = await approvalsOf(workspace);
  return {
    args,
    approvals,
    workspace,
    source,
    changes,
    changed,
    intent,
    wanted,
    excused,
    awaitingIntent,
    floors,
    provisional,
    resolve,
    asserted,
    evidence,
  };
}

/** Floors are recorded by full id, so that they resolve the same way among any other packs. */
function floorsApplying({ floors, policy }: Workspace, excused: readonly Floor[]): ProjectFloors {
  const entries = floors.floors
    .slice(0, policy.gates?.floors?.length ?? 0)
    .filter((floor) => !excused.includes(floor))
    .map((floor) => (floor.entry.use ? { ...floor.entry, use: usedPackId(floor) } : floor.entry));
  return { floors: entries, ceilings: floors.ceilings };
}
