import { availableParallelism, cpus } from 'node:os';

const MOST_AT_ONCE = 8;

const busyMs = () => cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0);

/** Starts to watch the machine. The function that it gives says how many times the work since then would fit side by side. */
export function watchCores(): () => number {
  const start = { at: performance.now(), busy: busyMs() };
  return () => {
    const used = (busyMs() - start.busy) / (performance.now() - start.at);
    return Math.min(MOST_AT_ONCE, Math.max(1, Math.round(availableParallelism() / Math.max(1, used))));
  };
}
