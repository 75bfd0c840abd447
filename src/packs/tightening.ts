import { dig, own } from '../core/json.js';
import { severity } from '../core/outcome.js';
import { label } from '../core/text.js';
import { canonicalJson, sameJson } from '../integrity/digest.js';
import {
  type BoundGate,
  directionOf,
  type GateNumber,
  isLooser,
  NUMBER_NAMES,
  numbersOf,
  type ParameterValues,
} from './gate-numbers.js';
import { type Gate, isStatistical, type Scope } from './pack.js';

/** The first way in which one gate asks less than another. */
export interface Loosening {
  field: string;
  required: unknown;
  given: unknown;
}

export function describeLoosening({ field, required, given }: Loosening, owner: string): string {
  const show = (value: unknown) => (value === undefined ? 'nothing' : label(canonicalJson(value), 200));
  return `${field} is ${show(given)}, but ${owner} requires ${show(required)}`;
}

const includesAll = (whole: readonly string[], part: readonly string[]) => part.every((entry) => whole.includes(entry));

function scopeTightens(parent: Scope, child: Scope, kind: Gate['kind']): boolean {
  const except = child.mode === 'each' ? (child.except ?? []) : [];
  switch (parent.mode) {
    case 'all':
      // Enough in every slice implies enough overall. Nothing else about slices implies a claim about the whole.
      return (
        child.mode === 'all' ||
        (child.mode === 'each' && except.length === 0 && (kind === 'count-min' || kind === 'minimum-n'))
      );
    case 'each':
      return child.mode === 'each' && includesAll(parent.except ?? [], except);
    case 'listed':
      if (child.mode === 'each') return !parent.slices.some((slice) => except.includes(slice));
      return child.mode === 'listed' && includesAll(child.slices, parent.slices);
    case 'pooled':
      return child.mode === 'pooled' && sameJson(child.slices.toSorted(), parent.slices.toSorted());
  }
}

const FIXED_FIELDS = [
  'kind',
  'metric',
  'direction',
  'predicate',
  'threshold.op',
  'statistic.bound',
  'statistic.mode',
  'statistic.seed',
  'statistic.resamples',
  'statistic.bounds',
  'statistic.vs',
];

/** Newcombe's method has two names, and is the default. */
const methodOf = (gate: Gate): unknown =>
  gate.kind === 'paired-difference' && gate.statistic.method !== 'tango'
    ? 'newcombe'
    : dig(gate, 'statistic', 'method');

function shapeLoosening(parent: Gate, child: Gate): Loosening | undefined {
  const at = (field: string): Loosening => ({
    field,
    required: dig(parent, ...field.split('.')),
    given: dig(child, ...field.split('.')),
  });
  const moved = FIXED_FIELDS.map(at).find(({ required, given }) => !sameJson(required, given));
  if (moved) return moved;
  if (methodOf(parent) !== methodOf(child)) return at('statistic.method');
  if (parent.floor && !child.floor) return at('floor');
  if (severity(child.onFail) < severity(parent.onFail)) return at('onFail');
  if (isStatistical(parent) && isStatistical(child) && parent.onRefuted && !child.onRefuted) return at('onRefuted');
  if (
    parent.kind === 'evidence' &&
    child.kind === 'evidence' &&
    !includesAll(child.evidence.required, parent.evidence.required)
  ) {
    return at('evidence.required');
  }
  return scopeTightens(parent.scope, child.scope, parent.kind) ? undefined : at('scope');
}

/** Compares a restated gate with its parent's. A literal never becomes a parameter, and a parameter keeps its name. */
export function authoredLoosening(parent: Gate, child: Gate, parentDefaults: ParameterValues): Loosening | undefined {
  const required = numbersOf(parent);
  const given = numbersOf(child);
  const limitOf = (number: GateNumber) => (typeof number === 'number' ? number : own(parentDefaults, number.param));
  const field = NUMBER_NAMES.find((name) => {
    const value = given[name];
    if (typeof value !== 'number')
      return !sameJson(value, required[name]) && !(name === 'minimumN' && required[name] === 0);
    const limit = limitOf(required[name]);
    return limit === undefined || isLooser(value, limit, directionOf(parent, name));
  });
  if (!field) return shapeLoosening(parent, child);
  const shown = typeof given[field] === 'number' ? (limitOf(required[field]) ?? required[field]) : required[field];
  return shapeLoosening(parent, child) ?? { field, required: shown, given: given[field] };
}

/** Compares a binding's gate with a floor's, value against value. */
export function boundLoosening(floor: BoundGate, bound: BoundGate): Loosening | undefined {
  const name = NUMBER_NAMES.find((number) => isLooser(bound[number], floor[number], directionOf(floor.gate, number)));
  const shape = shapeLoosening(floor.gate, bound.gate);
  if (shape || !name) return shape;
  const number = numbersOf(bound.gate)[name];
  return { field: typeof number === 'number' ? name : number.param, required: floor[name], given: bound[name] };
}
