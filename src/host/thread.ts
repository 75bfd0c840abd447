import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { GatewrightError } from '../core/errors.js';
import { installedPath } from '../core/installed.js';
import { HEAVY_TASKS, type HeavyTasks } from './heavy-tasks.js';

type Input<Name extends keyof HeavyTasks> = Parameters<HeavyTasks[Name]>[0];
type Output<Name extends keyof HeavyTasks> = ReturnType<HeavyTasks[Name]>;

/** Runs a pure task, on another thread if it is `heavy`, so that the server goes on answering. */
export async function compute<Name extends keyof HeavyTasks>(
  name: Name,
  input: Input<Name>,
  heavy: boolean,
  signal: AbortSignal,
): Promise<Output<Name>> {
  if (!heavy) return (HEAVY_TASKS[name] as (input: Input<Name>) => Output<Name>)(input);
  const worker = new Worker(installedPath('dist', 'worker.js'), { workerData: { name, input } });
  try {
    const [reply] = await once(worker, 'message', { signal });
    if ('code' in reply) throw new GatewrightError(reply.code, reply.message);
    return reply.output;
  } finally {
    await worker.terminate();
  }
}
