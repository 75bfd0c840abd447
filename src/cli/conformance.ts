import { constants } from 'node:os';
import { parseArgs } from 'node:util';
import { describeError } from '../core/errors.js';
import { runConformance } from '../workflows/audit/conformance.js';
import type { Terminal } from './terminal.js';

const USAGE = `Usage: gatewright conformance --gate FILE [--kit DIR]

Runs FILE with your privileges on the kit's fixtures; review it first.
Exits: 0 passed, 1 wrong exit, 2 bad gate, kit, bound or cleanup, 64 usage.

Example:
  gatewright conformance --gate ./qa-gate.sh
`;
const SIGNALS = ['SIGHUP', 'SIGINT', 'SIGTERM'] as const;

function optionsIn(args: readonly string[]): { gate?: string; kit?: string; help?: boolean } {
  try {
    return parseArgs({
      args: [...args],
      options: { gate: { type: 'string' }, kit: { type: 'string' }, help: { type: 'boolean' } },
    }).values;
  } catch {
    return {};
  }
}

export async function runConformanceCli(argv: readonly string[], { stdout, stderr }: Terminal): Promise<number> {
  const { gate, kit, help } = optionsIn(argv);
  if (help || gate === undefined) {
    (help ? stdout : stderr).write(USAGE);
    return help ? 0 : 64;
  }
  const controller = new AbortController();
  const interrupt = (signal: (typeof SIGNALS)[number]) => controller.abort(128 + constants.signals[signal]);
  for (const signal of SIGNALS) process.on(signal, interrupt);
  try {
    const { version, fixtures, miss } = await runConformance(gate, kit, controller.signal);
    controller.signal.throwIfAborted();
    if (miss)
      stderr.write(
        `conformance-failed: On the fixture ${miss.id} the gate exited ${miss.got ?? 'by a signal'}, not ${miss.expected}.\n`,
      );
    else stdout.write(`CONFORMANCE_RESULT version=${version} fixtures=${fixtures} status=passed\n`);
    return miss ? 1 : 0;
  } catch (error) {
    if (controller.signal.aborted) return controller.signal.reason;
    stderr.write(`${describeError(error)}\n`);
    return 2;
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  }
}
