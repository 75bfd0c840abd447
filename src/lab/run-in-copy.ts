import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { overlayOf } from '../change/sides.js';
import { makeFolder } from '../host/files.js';
import { confine } from '../host/paths.js';
import { inScratchFolder } from '../host/scratch-folder.js';
import type { Call } from '../workspace/call.js';
import type { CommandRun, RunOptions } from '../workspace/running/commands.js';
import { runCommand, runPrepared } from '../workspace/running/commands.js';
import { redactorFor } from '../workspace/running/secrets.js';
import type { Materials } from './materials.js';
import { assemble } from './trees/assemble.js';
import { SharedFolders } from './trees/shared-folders.js';

/** Puts what a run in a copy wrote and printed where it would be had it run in the workspace. */
function broughtHome(run: CommandRun, copy: string, root: string): CommandRun {
  const moved = (bytes: Buffer) => Buffer.from(bytes.toString().split(copy).join(root));
  const outputs = run.outputs.map(({ path, absolute: from }) => {
    const absolute = join(root, confine(root, path));
    const bytes = readFileSync(from);
    makeFolder(dirname(absolute));
    writeFileSync(absolute, bytes.includes(0) ? bytes : moved(bytes));
    return { path, absolute, stats: statSync(absolute) };
  });
  return { ...run, outputs, stdout: moved(run.stdout), stderr: moved(run.stderr) };
}

/** Runs commands as in the workspace, with no confinement and with its ignored files, but in a copy that lacks some folders. */
export function runInCopy(
  materials: Materials,
  { without, ...commands }: { prepare: readonly string[]; commands: readonly string[]; without: readonly string[] },
  call: Call,
): Promise<CommandRun[]> {
  const { workspace, source, sides, git } = materials;
  const { root } = workspace;
  const place = {
    overlay: overlayOf(sides, 'change', 'change'),
    around: new SharedFolders(materials),
    signal: call.signal,
  };
  return inScratchFolder((slot) =>
    inScratchFolder(async (folder) => {
      const { tree, workspace: copy, relocate, moved } = await assemble(materials, folder, { ...place, slot });
      for (const path of (await git.ignored()).map((one) => one.replace(/\/$/, ''))) {
        const isLeftOut = source.isGenerated(path) || without.some((one) => `${one}/`.startsWith(`${path}/`));
        if (!isLeftOut && !tree.has(path)) tree.link(path, join(root, path));
      }
      const options: RunOptions = {
        redactor: redactorFor(workspace),
        adapt: moved,
        adaptArgv: (argv) => argv.map(relocate),
      };
      return runPrepared(commands, async (name) =>
        broughtHome(await runCommand(copy, name, call, options), tree.root, root),
      );
    }),
  );
}
