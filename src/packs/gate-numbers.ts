import { refuse } from '../core/errors.js';
import { own } from '../core/json.js';
import {
  type Direction,
  type Gate,
  type GatePack,
  isStatistical,
  marginSchema,
  PARAMETER_TYPES,
  type Parameter,
} from './pack.js';

export const NUMBER_NAMES = ['threshold', 'minimumN', 'levelBps', 'marginBps'] as const;
export type NumberName = (typeof NUMBER_NAMES)[number];

/** A number of a gate, written as a literal or as a parameter. */
export type GateNumber = number | { param: string };
export type ParameterValues = Readonly<Record<string, number>>;

/** A gate's four numbers. One that its kind lacks is 0. */
export function numbersOf(gate: Gate): Record<NumberName, GateNumber> {
  const threshold = 'threshold' in gate ? gate.threshold : undefined;
  return {
    threshold: threshold?.param === undefined ? (threshold?.value ?? 0) : { param: threshold.param },
    minimumN: ('minimumN' in gate ? gate.minimumN : undefined) ?? 0,
    levelBps: isStatistical(gate) ? gate.statistic.levelBps : 0,
    marginBps: (gate.kind === 'paired-difference' ? gate.statistic.marginBps : undefined) ?? 0,
  };
}

export const directionOf = (gate: Gate, name: NumberName): Direction =>
  name === 'threshold' ? gate.direction : 'higher-is-stricter';

export const isLooser = (value: number, limit: number, direction: Direction): boolean =>
  direction === 'higher-is-stricter' ? value < limit : value > limit;

export function parametersUsedBy(gate: Gate): string[] {
  return Object.values(numbersOf(gate)).flatMap((number) => (typeof number === 'number' ? [] : [number.param]));
}

export function defaultsOf(pack: GatePack): Record<string, number> {
  const declared = Object.entries(pack.spec.parameters ?? {});
  return Object.fromEntries(
    declared.flatMap(([name, { default: value }]) => (value === undefined ? [] : [[name, value]])),
  );
}

/** A share as people write it: `90%`, or `4 of 5`. */
export const SHARE = /^(-?\d+(?:[.,]\d+)?)\s*(?:%|(?:of|\/)\s*([1-9]\d*))$/;

/** A parameter's value, with a share turned into basis points. A ratio is rounded up. */
export function inBasisPoints(written: number | string): number {
  if (typeof written === 'number') return written;
  const [, part = '', whole] = SHARE.exec(written) ?? [];
  const exact = Number(((Number(part.replace(',', '.')) * 10_000) / Number(whole ?? 100)).toPrecision(12));
  return whole ? Math.ceil(exact) : exact;
}

const RANGES: Record<Parameter['type'], string> = {
  bps: 'basis points from 0 to 10000',
  count: 'a whole number from 0',
  level: 'a whole number from 5001 to 9998',
  value: 'a finite number',
};

export function valueProblem(type: Parameter['type'], value: number): string | undefined {
  return PARAMETER_TYPES[type].safeParse(value).success ? undefined : `must be ${RANGES[type]}, got ${value}`;
}

/** What is wrong with a value in one place of a gate, beyond the range of its parameter type. */
export function numberProblem(gate: Gate, name: NumberName, value: number): string | undefined {
  if (name === 'minimumN' && gate.kind === 'minimum-n' && value < 1) return `must be at least 1, got ${value}`;
  if (name === 'marginBps' && gate.kind === 'paired-difference') {
    if (!marginSchema.safeParse(value).success) return `must be a whole number from -10000 to 10000, got ${value}`;
    if (gate.statistic.mode === 'superiority')
      return value < 0 ? `must be 0 or more for superiority, got ${value}` : undefined;
    return value > 0
      ? `must be 0 or negative for non-inferiority (-250 allows 2.5 points worse), got ${value}`
      : undefined;
  }
  if (name !== 'threshold') return undefined;
  if (gate.kind === 'interval-bound') return valueProblem('bps', value);
  if (gate.kind === 'bootstrap-bound')
    return Math.abs(value) > 10_000 ? `must be from -10000 to 10000, got ${value}` : undefined;
  return gate.kind === 'count-max' || gate.kind === 'count-min' ? valueProblem('count', value) : undefined;
}

/** A gate with a number in place of every parameter. */
export interface BoundGate extends Record<NumberName, number> {
  packId: string;
  gate: Gate;
}

export function bindGate(packId: string, gate: Gate, values: ParameterValues): BoundGate {
  const numbers = numbersOf(gate);
  const resolve = (name: NumberName): number => {
    const number = numbers[name];
    if (typeof number === 'number') return number;
    const value = own(values, number.param);
    if (value === undefined)
      return refuse('parameter-missing', `${packId}.${number.param} has no default; give it a value in parameters.`);
    const problem = numberProblem(gate, name, value);
    return problem ? refuse('parameter-invalid', `${packId}.${number.param} ${problem}.`) : value;
  };
  return {
    packId,
    gate,
    threshold: resolve('threshold'),
    minimumN: resolve('minimumN'),
    levelBps: resolve('levelBps'),
    marginBps: resolve('marginBps'),
  };
}
