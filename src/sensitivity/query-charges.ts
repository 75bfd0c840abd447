import { dig, isObject, own, pointerKeys, walkJson } from '../core/json.js';
import { canonicalJson, digestOf, sameJson } from '../integrity/digest.js';
import type { InputEdit, SensitivityPlan } from './plan.js';
import type { Decided } from './policy-replay.js';

/** What one run takes from a principal's budget: one report, and queries by path. */
export interface QueryCharge {
  subject: string;
  paths: Record<string, number>;
}

export const MAX_ENTRIES_PER_PRINCIPAL = 64;

export function changesSomething(source: Decided, { path, value }: InputEdit): boolean {
  const current = dig(source, ...pointerKeys(path));
  return current === undefined || !sameJson(current, value);
}

/** Covers the input and what decides on it. Names, descriptions, purposes, timeouts and order play no part. */
function subjectOf({ ruleset: { spec }, binding, input }: Decided): string {
  const routes = spec.evaluations.map(({ alias }) =>
    own(binding.spec.evaluations, alias)?.targets.map(({ adapter, model }) => [adapter, model]),
  );
  const rules = spec.rules.map(({ priority, when, outcome }) => {
    const anonymous = structuredClone(when);
    walkJson(anonymous, (node, path) => isObject(node) && path.at(-1) === 'left' && delete node.alias);
    return canonicalJson([priority, anonymous, outcome]);
  });
  return digestOf([
    input,
    rules.sort(),
    spec.composition,
    spec.conflict,
    spec.defaultOutcome,
    spec.failureOutcome,
    routes.map(canonicalJson).sort(),
  ]);
}

/** Replacing a whole acceptance object asks the same thing as changing a number inside it. */
const counterOf = (path: string) => path.replace(/(\/targets\/\d+\/acceptance|\/fallbackOn)\/.*$/, '$1');

export function chargeFor(plan: SensitivityPlan, source: Decided): QueryCharge {
  const paths: Record<string, number> = {};
  for (const { changes } of plan.variants) {
    for (const counter of new Set(
      changes.filter((change) => changesSomething(source, change)).map(({ path }) => counterOf(path)),
    ))
      paths[counter] = (paths[counter] ?? 0) + 1;
  }
  return { subject: subjectOf(source), paths };
}

/** Why a charge does not fit beside the earlier ones of its window, if it does not. */
export function queryRefusal(
  charge: QueryCharge,
  earlier: readonly QueryCharge[],
  limits: SensitivityPlan['probeControl'],
): string | undefined {
  const all = [...earlier, charge];
  const same = all.filter(({ subject }) => subject === charge.subject);
  if (same.length > limits.maxReportsPerWindow)
    return `probe budget exhausted: this window allows ${limits.maxReportsPerWindow} reports on a decision`;
  if (
    Object.keys(charge.paths).some(
      (path) => same.reduce((sum, { paths }) => sum + (paths[path] ?? 0), 0) > limits.maxPerPrincipalSubjectPath,
    )
  ) {
    return `probe budget exhausted: this window allows ${limits.maxPerPrincipalSubjectPath} probes of a path`;
  }
  const entries = new Set(
    all.flatMap(({ subject, paths }) => [subject, ...Object.keys(paths).map((path) => subject + path)]),
  );
  return entries.size > MAX_ENTRIES_PER_PRINCIPAL ? 'probe principal quota exhausted' : undefined;
}
