import { lstatSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';

// A thread that says which of many files are unchanged. It imports nothing of ours, so that it starts at once.

export interface StatRequest {
  root: string;
  /** Separated by NUL. */
  paths: string;
  /** For each path: its mode, size, inode, modification time and change time. */
  numbers: Float64Array;
}

const { root, paths, numbers }: StatRequest = workerData;

function isUnchanged(path: string, at: number): boolean {
  try {
    const { mode, size, ino, mtimeMs, ctimeMs } = lstatSync(`${root}/${path}`);
    const first = at * 5;
    return (
      mode === numbers[first] &&
      size === numbers[first + 1] &&
      ino === numbers[first + 2] &&
      mtimeMs === numbers[first + 3] &&
      ctimeMs === numbers[first + 4]
    );
  } catch {
    // The main thread looks again, and knows what to make of the error.
    return false;
  }
}

parentPort?.postMessage(Uint8Array.from(paths.split('\0'), (path, at) => Number(isUnchanged(path, at))));
