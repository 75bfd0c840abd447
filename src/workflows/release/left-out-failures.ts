import { plural } from '../../core/text.js';
import { metricOf } from '../../packs/pack.js';
import { type Evaluation, evaluationSchema } from '../../verdict/evaluation.js';
import { type Finding, type Grant, hold } from '../../verdict/finding.js';
import type { Approvals } from '../../workspace/approvals.js';
import { failuresOn } from '../../workspace/ledgers.js';
import { bodyOf, storedRecord } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';
import { itemGrants } from '../evaluate/derive-metrics.js';
import { itemNamesOf } from '../evaluate/publish.js';

/** The metrics that count tests which a person can approve, with the finding that names those tests. */
const APPROVABLE = new Map([
  ['tests-missing', 'test-missing'],
  ['tests-newly-skipped', 'test-skipped'],
]);

/** Whether these gates failed only on missing or skipped tests that a person has since approved. */
async function isSettled(
  workspace: Workspace,
  report: string,
  gateIds: readonly string[],
  approvals: Approvals,
): Promise<boolean> {
  const record = await storedRecord(workspace, report, ['evaluation']);
  if (!record) return false;
  const names = await itemNamesOf(workspace, report);
  const gates = bodyOf(record, 'evaluation', evaluationSchema)
    .packs.flatMap(({ spec }) => spec.gates)
    .filter(({ id }) => gateIds.includes(id));
  return gates.every((gate) => {
    const metric = metricOf(gate);
    const code = metric?.provider === 'tests/v1' ? APPROVABLE.get(metric.name) : undefined;
    const grants = code === undefined ? [] : itemGrants(code, names[code] ?? []);
    return grants.length > 0 && grants.every((grant) => approvals.cover(grant));
  });
}

/** Running until a gate passes and showing only the pass is a way to cheat. */
export async function leftOutFailures(
  workspace: Workspace,
  sourceState: string,
  given: { evaluations: readonly Evaluation[]; digests: readonly string[] },
  approvals: Approvals,
): Promise<Finding[]> {
  const judged = new Set(given.evaluations.flatMap(({ report }) => report.gateEvidence.map(({ gateId }) => gateId)));
  const grants: Grant[] = [];
  for (const { report, gates } of await failuresOn(workspace, sourceState)) {
    const same = gates.filter((gate) => judged.has(gate));
    const grant = { code: 'failure-left-out', name: report, version: gates.join(', ') };
    if (given.digests.includes(report) || same.length === 0 || approvals.cover(grant)) continue;
    if (!(await isSettled(workspace, report, same, approvals))) grants.push(grant);
  }
  const named = grants
    .slice(0, 3)
    .map(({ name }) => name)
    .join(', ');
  const message = `The same gates failed on this source in ${plural(grants.length, 'other evaluation')}: ${named}.`;
  return grants.length === 0
    ? []
    : [
        {
          ...hold('failure-left-out', message, 'Fix the cause, or ask a person to approve leaving them out.'),
          needsHuman: true,
          grants,
        },
      ];
}
