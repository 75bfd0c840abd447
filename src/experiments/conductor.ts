import { mapValues } from '../core/json.js';
import { quoteSome } from '../core/text.js';
import type { Observation } from '../gates/metrics.js';
import type { Approvals } from '../verdict/approvals.js';
import type { Details } from '../verdict/details.js';
import type { Finding } from '../verdict/finding.js';
import type { ExperimentFacts } from '../verdict/rules/experiments.js';
import type { Answer, Measurement, Question } from './experiment.js';
import { unapproved } from './experiment.js';
import { EXPERIMENTS } from './experiments.js';
import type { Lab } from './trial.js';

/** By experiment. One that was not asked for, or whose turn never came, has no answer. */
export type Answers = ReadonlyMap<string, Answer>;

const openItems = ({ items = {} }: Measurement, approvals: Approvals): ExperimentFacts['items'] =>
  mapValues(items, (found, code) => unapproved(approvals, code, found ?? []));

const countOf = (items: ExperimentFacts['items']) => Object.values(items).flat().length;

/** Runs the experiments that the question asks for, each unless one that it must follow stands in its way. */
export async function conduct(question: Question, lab: Lab): Promise<Answers> {
  const answers = new Map<string, Answer>();
  const inTheWay = new Set<string>();
  const flaky = new Set(question.flaky);
  for (const [name, { after, metric, isAsked, mustBeClean, run }] of Object.entries(EXPERIMENTS)) {
    if (after.some((earlier) => inTheWay.has(earlier))) inTheWay.add(name);
    if (inTheWay.has(name) || !(metric ? question.wanted.has(metric) : isAsked?.(question))) continue;
    const answer = await run({ ...question, flaky: new Set(flaky) }, lab);
    answers.set(name, answer);
    for (const test of answer.flaky ?? []) flaky.add(test);
    const stops =
      answer.kind === 'measured' &&
      (answer.stops || (mustBeClean && countOf(openItems(answer, question.approvals)) > 0));
    if (stops || answer.kind === 'inconclusive') inTheWay.add(name);
  }
  return answers;
}

/** What some answers come to. */
export interface Observed extends Pick<Measurement, 'base' | 'excusedFailures' | 'probes' | 'hidden'> {
  metrics: Record<string, Observation>;
  items: ExperimentFacts['items'];
  /** Why experiments were inconclusive. */
  doubts: Finding[];
  /** What was left out, and why. */
  notChecked: string[];
  details: Details;
  warnings: string[];
}

/** Turns answers into metrics and findings, less what a person has approved. An inconclusive one gives no metric. */
export function observe(answers: Answers, approvals: Approvals): Observed {
  const observed: Observed = { metrics: {}, items: {}, doubts: [], notChecked: [], details: {}, warnings: [] };
  for (const [name, answer] of answers) {
    const { metric } = EXPERIMENTS[name] ?? {};
    const measurement: Measurement = answer.kind === 'measured' ? answer : {};
    const items = openItems(measurement, approvals);
    const events = countOf(items);
    if (answer.kind === 'inconclusive') observed.doubts.push(answer.finding);
    else if (metric) observed.metrics[metric] = { n: Math.max(1, measurement.n ?? 0, events), events };
    if (answer.kind === 'not-applicable' && answer.isGap) observed.notChecked.push(answer.reason);
    Object.assign(observed.items, items);
    Object.assign(observed.details, answer.details);
    observed.warnings.push(...(answer.warnings ?? []));
    observed.base ??= answer.base;
    observed.excusedFailures ??= measurement.excusedFailures;
    observed.probes ??= measurement.probes;
    observed.hidden ??= measurement.hidden;
  }
  const flaky = new Set([...answers.values()].flatMap((answer) => answer.flaky ?? []));
  if (flaky.size > 0)
    observed.warnings.push(`Flaky, and left out of the comparison with the base: ${quoteSome([...flaky])}.`);
  return observed;
}
