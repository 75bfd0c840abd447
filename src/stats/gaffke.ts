import type { Histogram, MeanTest } from './betting.js';

// Gaffke's bound on a bounded mean: Learned-Miller and Thomas, arXiv 1905.06208. The lower limit is a quantile of the
// mean of the data and one point at the lower bound, under Dirichlet(1, ..., 1) weights.

/** A value less the limit, and how often it occurs. */
type Terms = readonly (readonly [gap: number, count: number])[];

const STEP = 0.15;
const NEGLIGIBLE = 1e-13;

/** The point on the negative axis at which M(s) / |s| is least. */
function saddleOf(terms: Terms, lowest: number): number {
  let left = 1 / lowest;
  let right = 0;
  for (let step = 0; step < 36; step++) {
    const s = (left + right) / 2;
    let slope = -1 / s;
    for (const [gap, count] of terms) slope += (count * gap) / (1 - s * gap);
    if (slope < 0) left = s;
    else right = s;
  }
  return (left + right) / 2;
}

/** The product of (1 - i y r) ^ -count, as its size and angle. Single values multiply, which saves two logarithms each. */
function ratioAt(rates: Terms, y: number): { size: number; angle: number } {
  let log = 0;
  let angle = 0;
  let real = 1;
  let imaginary = 0;
  for (const [rate, count] of rates) {
    const x = y * rate;
    if (count > 1 || Math.abs(real) + Math.abs(imaginary) > 1e100) {
      log -= (count / 2) * Math.log1p(x * x);
      angle += count * Math.atan(x);
    } else {
      const turned = real - imaginary * x;
      imaginary += real * x;
      real = turned;
    }
  }
  return { size: Math.exp(log) / Math.hypot(real, imaginary), angle: angle + Math.atan2(imaginary, real) };
}

/**
 * The weights are gamma variables over their sum, so the mean is below the limit when S, the sum of each gap times a
 * gamma variable, is negative. S has the moment function M(s), the product of (1 - s gap) ^ -count. Its inversion
 * integral is taken along the line through the saddle point, where the trapezoid rule converges geometrically.
 */
function chanceBelow(histogram: Histogram, least: number, limit: number): number {
  const terms: Terms = [[least - limit, 1], ...histogram.map(([value, count]) => [value - limit, count] as const)];
  if (terms.every(([gap]) => gap <= 0)) return 1;
  const saddle = saddleOf(terms, least - limit);
  const rates = terms.map(([gap, count]) => [gap / (1 - saddle * gap), count] as const);
  const width = 1 / Math.sqrt(rates.reduce((sum, [rate, count]) => sum + count * rate * rate, 1 / saddle ** 2));
  const logAtSaddle = terms.reduce((sum, [gap, count]) => sum - count * Math.log1p(-saddle * gap), 0);
  let integral = 0.5;
  for (let u = STEP; u < 40; u += STEP) {
    const y = width * Math.sinh(u);
    const { size, angle } = ratioAt(rates, y);
    const weight = (size * Math.cosh(u)) / Math.hypot(1, y / saddle);
    integral += weight * Math.cos(angle - Math.atan(y / saddle));
    if (weight < NEGLIGIBLE) break;
  }
  return (Math.exp(logAtSaddle) * integral * STEP * width) / (-saddle * Math.PI);
}

export const gaffkeTest: MeanTest = (histogram, least, limit, tail) => chanceBelow(histogram, least, limit) <= tail;
