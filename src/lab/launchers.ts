import { isAbsolute } from 'node:path';
import { commandNamed } from '../policy/policy.js';
import { launcherLength } from '../toolchains/pip.js';
import type { Call } from '../workspace/call.js';
import { runCommand } from '../workspace/running/commands.js';
import type { Materials } from './materials.js';

/** By name, the commands that start with such as `poetry run python`, with the interpreter that this finds in the workspace. */
export async function withoutLaunchers({ workspace, commands }: Materials, call: Call): Promise<Map<string, string[]>> {
  const found = new Map<string, string[]>();
  for (const name of [...commands.prepare, ...commands.tests]) {
    const { argv: given, cwd, env } = commandNamed(workspace.policy, name);
    const argv = given.map(String);
    const length = launcherLength(argv);
    if (length === 0) continue;
    const asking = { argv: [...argv.slice(0, length), '-c', 'import sys; print(sys.executable)'], cwd, env };
    const { stdout } = await runCommand({ ...workspace, policy: { commands: { [name]: asking } } }, name, call);
    const python = stdout.toString().trim().split(/\r?\n/).at(-1) ?? '';
    if (isAbsolute(python)) found.set(name, [python, ...argv.slice(length)]);
  }
  return found;
}
