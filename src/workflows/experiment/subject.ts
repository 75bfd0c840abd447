import type { Change } from '../../core/change.js';
import { mapValues, own } from '../../core/json.js';
import type { Observation } from '../../gates/metrics.js';
import { anyHas, traitsOf } from '../../packs/provider.js';
import type { EvidencePlan } from '../../policy/admission.js';
import type { Intent } from '../../policy/intent.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Approvals } from '../../verdict/approvals.js';
import type { Details, Item } from '../../verdict/details.js';
import { itemGrants } from '../../verdict/details.js';
import type { ExperimentFacts } from '../../verdict/rules/experiments.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Trial } from './read-trial.js';

/** The change that experiments are about, and what the gates ask of it. */
export interface Subject {
  workspace: Workspace;
  source: SourceState;
  changes: readonly Change[] | undefined;
  evidence: EvidencePlan;
  /** The metrics that gates read, by provider. */
  wanted: ReadonlyMap<string, ReadonlySet<string>>;
  intent: Intent | undefined;
  approvals: Approvals;
}

/** What experiments found. Each of them adds its own part. */
export interface Observed {
  facts: ExperimentFacts;
  metrics: Record<string, Observation>;
  details: Details;
  warnings: string[];
  /** What is known of a test that fails in the change's own run, by its name. */
  notes: Map<string, string>;
  /** The base's trial, if it ran. */
  base?: Trial | undefined;
  /** How many of the failures the base has too, where a gate excuses those. */
  excusedFailures?: number;
  probes?: { tried: number; noticed: number; untried: number };
}

export const nothingObserved = (intent: Intent | undefined): Observed => ({
  facts: { intent, items: {}, trials: [] },
  metrics: {},
  details: {},
  warnings: [],
  notes: new Map(),
});

export const wants = ({ wanted }: Subject, ...metrics: string[]): boolean =>
  metrics.some((metric) => wanted.get(TESTS_PROVIDER)?.has(metric));

export const unapproved = ({ approvals }: Subject, code: string, items: readonly Item[]): Item[] =>
  items.filter((item) => !itemGrants({ code }, [item]).every((grant) => approvals.cover(grant)));

/** The providers that compare with a baseline and have none pinned, so that the base's own run supplies it. */
export function providersOnBase({ workspace, evidence, wanted }: Subject): string[] {
  if (!evidence.rules.get(TESTS_PROVIDER)?.testFiles || !workspace.base) return [];
  return [...evidence.rules]
    .filter(([id, { run, baseline }]) => {
      const compares = workspace.builtIns.some((one) => one.id === id && one.comparesWithBase);
      // Running evals on the base would be another sample, at the user's cost.
      const isSampled = evidence.sampled.includes(id);
      return (
        run &&
        !baseline &&
        !isSampled &&
        (compares || anyHas(workspace.builtIns, id, wanted.get(id) ?? [], 'needsBaseline'))
      );
    })
    .map(([id]) => id);
}

/** What was observed, less what a person has approved since. */
export function lessApproved(subject: Subject, observed: Observed): Observed {
  const items = mapValues(observed.facts.items, (found, code) => unapproved(subject, code, found ?? []));
  const metrics = mapValues(observed.metrics, (observation, name) => {
    const codes = traitsOf(subject.workspace.builtIns, { provider: TESTS_PROVIDER, name })?.settledBy ?? [];
    return { ...observation, events: codes.reduce((sum, code) => sum + (own(items, code)?.length ?? 0), 0) };
  });
  return { ...observed, metrics, facts: { ...observed.facts, items } };
}
