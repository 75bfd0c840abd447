import { own } from '../core/json.js';
import { firstRepeat } from '../core/order.js';
import { quote, quoteSome } from '../core/text.js';
import { directionOf, NUMBER_NAMES, type NumberName, numberProblem, numbersOf, valueProblem } from './gate-numbers.js';
import { type Gate, type GatePack, looksForHarm, type MetricKind, metricOf, type Parameter } from './pack.js';
import { comparisonsIn } from './predicate.js';
import type { Provider } from './provider.js';
import { splitMetric } from './provider.js';

type Providers = ReadonlyMap<string, Provider>;
type ParameterType = Parameter['type'];

/** For each gate kind, the metric kinds that it reads and the parameter types that its threshold takes. */
const KINDS: Record<Gate['kind'], { reads: readonly MetricKind[]; threshold?: readonly ParameterType[] }> = {
  'interval-bound': { reads: ['proportion'], threshold: ['bps'] },
  'paired-difference': { reads: ['paired'] },
  'bootstrap-bound': { reads: ['differences'], threshold: ['bps', 'value'] },
  'count-max': { reads: ['proportion'], threshold: ['count'] },
  'count-min': { reads: ['proportion'], threshold: ['count'] },
  'value-threshold': { reads: ['scalar'], threshold: ['value', 'bps', 'count'] },
  'minimum-n': { reads: ['proportion', 'paired', 'scalar', 'differences'] },
  evidence: { reads: ['evidence'] },
  predicate: { reads: ['proportion', 'paired', 'scalar', 'differences', 'evidence'] },
  'upstream-ceiling': { reads: [] },
};

function typesFor(gate: Gate, name: NumberName): readonly ParameterType[] {
  if (name === 'threshold') return KINDS[gate.kind].threshold ?? [];
  return ({ minimumN: ['count'], levelBps: ['level'], marginBps: ['value'] } as const)[name];
}

function* numberProblems(gate: Gate, pack: GatePack): Generator<string> {
  const numbers = numbersOf(gate);
  for (const name of NUMBER_NAMES) {
    const number = numbers[name];
    const parameter = typeof number === 'number' ? undefined : own(pack.spec.parameters, number.param);
    if (typeof number !== 'number') {
      const types = typesFor(gate, name);
      if (!parameter) yield `${name} names the undeclared parameter "${number.param}"`;
      else if (!types.includes(parameter.type))
        yield `${name} needs a ${types.join(' or ')} parameter, but "${number.param}" is ${parameter.type}`;
      else if (parameter.direction !== directionOf(gate, name))
        yield `${name} is ${directionOf(gate, name)}, but "${number.param}" is ${parameter.direction}`;
    }
    const value = typeof number === 'number' ? number : parameter?.default;
    const problem = value === undefined ? undefined : numberProblem(gate, name, value);
    if (problem) yield `${name} ${problem}`;
  }
}

function* agreementProblems(gate: Gate): Generator<string> {
  if ('threshold' in gate) {
    const { op } = gate.threshold;
    const direction = op === 'lte' ? 'lower-is-stricter' : 'higher-is-stricter';
    const atMost = 'statistic' in gate ? gate.statistic.bound === 'upper' : gate.kind === 'count-max';
    if (gate.direction !== direction) yield `op ${op} needs direction ${direction}`;
    if (gate.kind !== 'value-threshold' && atMost !== (op === 'lte'))
      yield `this bound needs op ${atMost ? 'lte' : 'gte'}, not ${op}`;
  }
  if ((gate.kind === 'paired-difference' || gate.kind === 'minimum-n') && gate.direction !== 'higher-is-stricter') {
    yield `${gate.kind} needs direction higher-is-stricter`;
  }
  if (
    gate.kind === 'paired-difference' &&
    gate.statistic.mode !== 'superiority' &&
    gate.statistic.marginBps === undefined
  ) {
    yield 'non-inferiority needs statistic.marginBps';
  }
  if (looksForHarm(gate) && typeof numbersOf(gate).levelBps !== 'number')
    yield 'not-shown-worse needs a fixed level, since a higher one would loosen it';
  if (gate.kind === 'bootstrap-bound') {
    const { method, seed, resamples, bounds } = gate.statistic;
    const given = [seed, resamples].filter((value) => value !== undefined).length;
    const resamplesData = (method ?? 'bootstrap') === 'bootstrap';
    if (!resamplesData && given > 0) yield `the ${method} method takes no seed or resamples`;
    if (resamplesData && given < 2) yield 'the bootstrap needs statistic.seed and statistic.resamples';
    if (bounds && bounds[0] >= bounds[1]) yield 'statistic.bounds must be [least, most]';
  }
  if (gate.kind === 'predicate' && comparisonsIn(gate.predicate).some(({ left }) => left.source !== 'input')) {
    yield 'a gate predicate reads source "input" only';
  }
}

function* metricProblems(gate: Gate, pack: GatePack, providers: Providers): Generator<string> {
  const metric = metricOf(gate);
  if (!metric) return;
  const declared = own(pack.spec.metrics, metric.name);
  if (declared?.provider !== metric.provider) {
    yield `metric ${quote(metric.name)} of ${quote(metric.provider)} is not declared under spec.metrics`;
    return;
  }
  const provider = providers.get(metric.provider);
  if (!KINDS[gate.kind].reads.includes(declared.kind))
    yield `${gate.kind} cannot read the ${declared.kind} metric ${quote(metric.name)}`;
  if (provider?.pooledOnly && gate.scope.mode !== 'all')
    yield `${provider.id} has no slices, so the scope must be "all"`;
  if (gate.scope.mode === 'pooled' && provider?.unmergeable?.includes(splitMetric(metric.name).metric))
    yield `${metric.name} is not a mean, so its slices cannot be pooled`;
}

/** All that is wrong with a composed pack beyond its schema. */
export function packProblems(pack: GatePack, providers: Providers): string[] {
  const problems: string[] = [];
  const repeated = firstRepeat(pack.spec.gates.map((gate) => gate.id));
  if (repeated) problems.push(`gate id "${repeated}" is used twice`);
  for (const [name, parameter] of Object.entries(pack.spec.parameters ?? {})) {
    const problem = parameter.default === undefined ? undefined : valueProblem(parameter.type, parameter.default);
    if (problem) problems.push(`the default of "${name}" ${problem}`);
  }
  for (const [name, metric] of Object.entries(pack.spec.metrics)) {
    const provider = providers.get(metric.provider);
    const kind = own(provider?.metrics, name) ?? own(provider?.metrics, splitMetric(name).metric);
    if (!provider)
      problems.push(`unknown provider ${quote(metric.provider)}; known: ${quoteSome([...providers.keys()], 12)}`);
    else if (!kind)
      problems.push(
        `${provider.id} has no metric ${quote(name)}; it has ${quoteSome(Object.keys(provider.metrics), 12)}`,
      );
    else if (kind !== metric.kind) problems.push(`metric ${quote(name)} is ${kind}, not ${metric.kind}`);
  }
  for (const gate of pack.spec.gates) {
    for (const problem of [
      ...metricProblems(gate, pack, providers),
      ...agreementProblems(gate),
      ...numberProblems(gate, pack),
    ]) {
      problems.push(`gate "${gate.id}": ${problem}`);
    }
  }
  return problems;
}
