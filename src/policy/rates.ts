import { own } from '../core/json.js';
import type { Columns } from '../packs/columns.js';
import type { Floor } from '../packs/floors.js';
import type { BoundGate } from '../packs/gate-numbers.js';
import { numbersOf, parametersUsedBy, SHARE } from '../packs/gate-numbers.js';
import type { GatePack } from '../packs/pack.js';
import type { BuiltIns } from '../packs/provider.js';
import { traitsOf } from '../packs/provider.js';

// Limits are in basis points, and people who mean 90% write 90 or 0.9.

const ONE_PERCENT = 100;

/** What is doubtful about a gate's limit. `isShare` says whether a parameter was written as one. */
export function rateProblem(
  { gate, threshold }: BoundGate,
  pack: GatePack,
  builtIns: BuiltIns,
  isShare: (parameter: string) => boolean,
): string | undefined {
  if (!('threshold' in gate)) return undefined;
  const number = numbersOf(gate).threshold;
  const parameter = typeof number === 'number' ? undefined : number.param;
  const traits = traitsOf(builtIns, gate.metric);
  const isBps = parameter !== undefined && own(pack.spec.parameters, parameter)?.type === 'bps';
  const isRate =
    gate.kind === 'interval-bound' || traits?.isRate || (gate.kind === 'value-threshold' && (traits?.inBps || isBps));
  if (!isRate && gate.kind !== 'bootstrap-bound') return undefined;
  const name = parameter ?? `the threshold of "${gate.id}"`;
  const isTiny =
    isRate && gate.threshold.op === 'gte' && threshold > 0 && threshold <= ONE_PERCENT && !isShare(parameter ?? '');
  if (Number.isInteger(threshold) && !isTiny) return undefined;
  const percent = Number((Math.abs(threshold) <= 1 ? threshold * 100 : threshold).toPrecision(12));
  return `${name} is ${threshold}, in basis points, which is ${Number((threshold / 100).toPrecision(12))}%. For ${percent}%, write ${Math.round(percent * 100)}, or "${percent}%" in a floor.`;
}

/** "4 of 5" is only a share, so scores of 1 would be full marks on the usual scale, which ends at 1. */
function scaleProblem({ gates, entry }: Floor, columns: Columns | undefined): string | undefined {
  const top = entry.columns?.scoreMax ?? columns?.scoreMax;
  for (const [name, written] of Object.entries(entry.parameters ?? {})) {
    const [, , whole] = SHARE.exec(String(written)) ?? [];
    const isOfScores = gates.some(
      ({ gate }) => gate.kind === 'bootstrap-bound' && parametersUsedBy(gate).includes(name),
    );
    if (whole && isOfScores && Number(whole) !== top)
      return `${name} is "${written}", so the policy must give that scale. Set evidence.evals.columns to { scoreMax: ${whole} }, with scoreMin if it does not start at 0.`;
  }
  return undefined;
}

/** `columns` are the policy's own. */
export function floorRateProblem(floor: Floor, builtIns: BuiltIns, columns: Columns | undefined): string | undefined {
  const { gates, pack, entry } = floor;
  const isShare = (parameter: string) => typeof own(entry.parameters, parameter) === 'string';
  const [problem = scaleProblem(floor, columns)] = gates.flatMap(
    (gate) => rateProblem(gate, pack.pack, builtIns, isShare) ?? [],
  );
  return problem && `Floor ${pack.pin.id}: ${problem}`;
}
