import { GatewrightError } from '../core/errors.js';

/** A two-sided confidence interval. The `Bps` limits are rounded outward to whole basis points. */
export interface Interval {
  method: 'wilson' | 'clopper-pearson' | 'newcombe-10' | 'tango' | 'bootstrap' | 'betting' | 'gaffke' | 'mixture';
  n: number;
  levelBps: number;
  lower: number;
  upper: number;
  lowerBps: number;
  upperBps: number;
  estimateBps: number;
}

export const LOWEST_LEVEL = 5001;
export const HIGHEST_LEVEL = 9998;

/** What every interval and test throws for an argument that it cannot take. */
export class PairedDifferenceError extends GatewrightError {
  constructor(message: string) {
    super('statistic-invalid', message);
  }
}

export function invalid(argument: string, expected: string, got: unknown): never {
  throw new PairedDifferenceError(`"${argument}" must be ${expected}, got ${String(got)}`);
}

export function requireInteger(argument: string, value: number, least: number, most = Number.MAX_SAFE_INTEGER): void {
  if (!Number.isInteger(value) || value < least || value > most)
    invalid(argument, `an integer from ${least} to ${most}`, value);
}

export const requireLevel = (levelBps: number): void =>
  requireInteger('levelBps', levelBps, LOWEST_LEVEL, HIGHEST_LEVEL);

/** The probability in each tail. */
export const tailOf = (levelBps: number): number => (10_000 - levelBps) / 20_000;

/** The level of attempt k when it may spend alpha / (k (k + 1)), rounded up. Over all attempts that sums to alpha. */
export function spentLevel(levelBps: number, attempt: number): number {
  return 10_000 - Math.floor((10_000 - levelBps) / (attempt * (attempt + 1)));
}

export function toInterval(
  head: Pick<Interval, 'method' | 'n' | 'levelBps'>,
  [lower, upper]: readonly [number, number],
  estimate: number,
): Interval {
  // Adding 0 turns -0 into 0.
  const clamp = (bps: number) => Math.min(10_000, Math.max(-10_000, bps)) + 0;
  return {
    ...head,
    lower,
    upper,
    lowerBps: clamp(Math.floor(lower * 10_000)),
    upperBps: clamp(Math.ceil(upper * 10_000)),
    estimateBps: clamp(Math.round(estimate * 10_000)),
  };
}
