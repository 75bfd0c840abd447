// P. J. Acklam's rational approximation, relative error 1.15e-9. It is left unrefined because stored reports depend on it.
const CENTRE_TOP = [
  -3.969683028665376e1, 2.209460984245205e2, -2.759285104469687e2, 1.38357751867269e2, -3.066479806614716e1,
  2.506628277459239,
];
const CENTRE_BOTTOM = [
  -5.447609879822406e1, 1.615858368580409e2, -1.556989798598866e2, 6.680131188771972e1, -1.328068155288572e1, 1,
];
const TAIL_TOP = [
  -7.784894002430293e-3, -3.223964580411365e-1, -2.400758277161838, -2.549732539343734, 4.374664141464968,
  2.938163982698783,
];
const TAIL_BOTTOM = [7.784695709041462e-3, 3.224671290700398e-1, 2.445134137142996, 3.754408661907416, 1];
const TAIL_EDGE = 0.02425;

const horner = (coefficients: readonly number[], x: number) => coefficients.reduce((sum, next) => sum * x + next);

export function normalQuantile(p: number): number {
  const tail = Math.min(p, 1 - p);
  if (tail < TAIL_EDGE) {
    const q = Math.sqrt(-2 * Math.log(tail));
    return ((p < 0.5 ? 1 : -1) * horner(TAIL_TOP, q)) / horner(TAIL_BOTTOM, q);
  }
  const q = p - 0.5;
  return (horner(CENTRE_TOP, q * q) * q) / horner(CENTRE_BOTTOM, q * q);
}

/** The critical value of a two-sided interval. */
export const zOf = (levelBps: number): number => normalQuantile((10_000 + levelBps) / 20_000);
