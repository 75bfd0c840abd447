import type { Change } from '../../core/files/change.js';
import { anyHas } from '../../packs/provider.js';
import type { EvidencePlan } from '../../policy/admission.js';
import type { Intent } from '../../policy/intent.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Approvals } from '../../verdict/approvals.js';
import type { ChangedCode } from '../../workspace/scan/changed-code.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';

/** The change that experiments are about, and what the gates ask of it. */
export interface Subject {
  workspace: Workspace;
  source: SourceState;
  changes: readonly Change[] | undefined;
  changed: ChangedCode;
  evidence: EvidencePlan;
  /** The metrics that gates read, by provider. */
  wanted: ReadonlyMap<string, ReadonlySet<string>>;
  intent: Intent | undefined;
  approvals: Approvals;
}

export const wants = ({ wanted }: Subject, ...metrics: string[]): boolean =>
  metrics.some((metric) => wanted.get(TESTS_PROVIDER)?.has(metric));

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
