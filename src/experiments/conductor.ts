import { mapValues } from '../core/json.js';
import { quoteSome } from '../core/text.js';
import type { Observation } from '../gates/metrics.js';
import type { Approvals } from '../verdict/approvals.js';
import type { Details, Item } from '../verdict/details.js';
import type { Finding } from '../verdict/finding.js';
import type { ExperimentFacts } from '../verdict/rules/experiments.js';
import type { Answer, Measurement, Question } from './experiment.js';
import { inconclusive, unapproved } from './experiment.js';
import { EXPERIMENTS } from './experiments.js';
import { withSteadyNames } from './steady-names.js';
import type { Lab } from './trial.js';

/** By experiment. One that was not asked for, or that waits for the agent to mend something, has no answer. */
export type Answers = ReadonlyMap<string, Answer>;

const openItems = ({ items = {} }: Measurement, approvals: Approvals): ExperimentFacts['items'] =>
  mapValues(items, (found, code) => unapproved(approvals, code, found ?? []));

const countOf = (items: ExperimentFacts['items']) => Object.values(items).flat().length;

/** Runs the experiments that the question asks for. One that follows an inconclusive one shares its doubt. */
export async function conduct(question: Question, given: Lab): Promise<Answers> {
  const lab = withSteadyNames(given, question.own, question.diffs.tests);
  const answers = new Map<string, Answer>();
  const waiting = new Set<string>();
  const doubts = new Map<string, Finding>();
  const flaky = new Set(question.flaky);
  const found: Details = {};
  let { intent } = question;
  for (const [name, { after, metric, isAsked, mustBeClean, run }] of Object.entries(EXPERIMENTS)) {
    const [doubt] = after.flatMap((earlier) => doubts.get(earlier) ?? []);
    if (doubt) doubts.set(name, doubt);
    if (after.some((earlier) => waiting.has(earlier))) waiting.add(name);
    const isWanted = (!metric || question.wanted.has(metric)) && (isAsked?.(question) ?? true);
    if (waiting.has(name) || !isWanted) continue;
    const answer = doubt
      ? inconclusive(doubt)
      : await run({ ...question, intent, flaky: new Set(flaky), found: { ...found } }, lab);
    answers.set(name, answer);
    intent ??= answer.intent;
    for (const test of answer.flaky ?? []) flaky.add(test);
    if (answer.kind === 'inconclusive') doubts.set(name, answer.finding);
    append(found, answer.details);
    if (answer.kind !== 'measured') continue;
    append(found, answer.items);
    if (answer.stops || (mustBeClean && countOf(openItems(answer, question.approvals)) > 0)) waiting.add(name);
  }
  return answers;
}

/** What some answers come to. */
export interface Observed
  extends Pick<Measurement, 'base' | 'excusedFailures' | 'probes' | 'comparison' | 'hidden' | 'intent'> {
  metrics: Record<string, Observation>;
  items: ExperimentFacts['items'];
  /** Why experiments were inconclusive. */
  doubts: Finding[];
  /** What was left out, and why. */
  notChecked: string[];
  details: Details;
  warnings: string[];
}

/** Adds lists to those of the same key. */
function append(lists: Record<string, Item[] | undefined>, more: Record<string, Item[] | undefined> = {}): void {
  for (const [key, items = []] of Object.entries(more)) lists[key] = [...(lists[key] ?? []), ...items];
}

/**
 * Turns answers into metrics and findings, less what a person has approved for the source of this `version`. An
 * inconclusive answer gives no metric, unless a person has let it pass as not checked.
 */
export function observe(answers: Answers, approvals: Approvals, version: string): Observed {
  const observed: Observed = { metrics: {}, items: {}, doubts: [], notChecked: [], details: {}, warnings: [] };
  for (const [name, answer] of answers) {
    const { metric } = EXPERIMENTS[name] ?? {};
    const measurement: Measurement = answer.kind === 'measured' ? answer : {};
    const items = openItems(measurement, approvals);
    const doubt = answer.kind === 'inconclusive' ? answer.finding : undefined;
    const grant = doubt && { code: doubt.code, name: 'this source', version };
    const isWaived = grant && doubt.needsHuman && approvals.cover(grant);
    if (isWaived) observed.notChecked.push(`The experiment "${name}": a person approved ${doubt.code}.`);
    else if (grant && !observed.doubts.some(({ code }) => code === doubt.code))
      observed.doubts.push({ ...doubt, ...(doubt.needsHuman && { grants: [grant] }) });
    if (metric && (!doubt || isWaived)) {
      const earlier = observed.metrics[metric];
      const events = (earlier?.events ?? 0) + countOf(items);
      observed.metrics[metric] = { n: Math.max(1, earlier?.n ?? 0, measurement.n ?? 0, events), events };
    }
    append(observed.items, items);
    append(observed.details, answer.details);
    observed.notChecked.push(...(answer.gaps ?? []));
    observed.warnings.push(...(answer.warnings ?? []));
    observed.base ??= answer.base;
    observed.intent ??= answer.intent;
    observed.excusedFailures ??= measurement.excusedFailures;
    observed.probes ??= measurement.probes;
    observed.comparison ??= measurement.comparison;
    observed.hidden ??= measurement.hidden;
  }
  const flaky = new Set([...answers.values()].flatMap((answer) => answer.flaky ?? []));
  if (flaky.size > 0)
    observed.warnings.push(`Flaky, and left out of the comparison with the base: ${quoteSome([...flaky])}.`);
  return observed;
}

/** Whether the trials behind some answers may serve another call. A doubt may have a cause that will pass. */
export const areSteady = (answers: Answers): boolean =>
  [...answers.values()].every(
    (answer) =>
      answer.kind !== 'inconclusive' && !answer.flaky?.length && !('isUnsteady' in answer && answer.isUnsteady),
  );
