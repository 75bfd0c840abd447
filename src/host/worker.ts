import { parentPort, workerData } from 'node:worker_threads';
import { attempt, GatewrightError } from '../core/errors.js';
import { HEAVY_TASKS, type HeavyTasks } from './heavy-tasks.js';

const { name, input }: { name: keyof HeavyTasks; input: never } = workerData;
const output = attempt(() => HEAVY_TASKS[name](input));
parentPort?.postMessage(
  output instanceof GatewrightError ? { code: output.code, message: output.message } : { output },
);
