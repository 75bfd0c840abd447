import { own } from '../../core/json.js';
import { groupBy } from '../../core/order.js';
import { bodyOf } from '../../integrity/signed-record.js';
import type { Gate } from '../../packs/pack.js';
import { metricOf } from '../../packs/pack.js';
import { traitsOf } from '../../packs/provider.js';
import { itemGrants } from '../../verdict/details.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import { baselineVersion } from '../../verdict/rules/evidence.js';
import type { Failure } from '../../verdict/rules/release.js';
import { failuresOn } from '../../workspace/ledgers.js';
import { storedRecord } from '../../workspace/records.js';
import { detailsOf } from '../../workspace/stored/details.js';
import type { Workspace } from '../../workspace/workspace.js';

/** A gate that counts lost tests is settled once a person has approved each of them. */
async function settlingGrants(workspace: Workspace, report: string): Promise<Failure['settledBy']> {
  const record = await storedRecord(workspace, report, ['evaluation']);
  if (!record) return {};
  const details = await detailsOf(workspace, report);
  const { packs, evidence } = bodyOf(record, 'evaluation', evaluationSchema);
  const gates = packs.flatMap(({ spec }) => spec.gates);
  const grantsFor = (gate: Gate) => {
    const metric = metricOf(gate);
    if (!metric) return [];
    const itemsVersion = baselineVersion(evidence, metric.provider);
    return (traitsOf(workspace.builtIns, metric)?.settledBy ?? []).flatMap((code) =>
      itemGrants({ code, itemsVersion }, own(details, code) ?? []),
    );
  };
  // Two packs may have a gate of one id, and then both must be settled.
  const byId = [...groupBy(gates, ({ id }) => id)].map(([id, namesakes]) => {
    const needed = namesakes.map(grantsFor);
    return [id, needed.every((grants) => grants.length > 0) ? needed.flat() : []];
  });
  return Object.fromEntries(byId);
}

/** The evaluations of this source in which a gate failed. */
export async function failuresOf(workspace: Workspace, sourceState: string): Promise<Failure[]> {
  const failures: Failure[] = [];
  for (const failure of await failuresOn(workspace, sourceState))
    failures.push({ ...failure, settledBy: await settlingGrants(workspace, failure.report) });
  return failures;
}
