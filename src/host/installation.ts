import { delimiter, isAbsolute, join } from 'node:path';
import { refuse } from '../core/errors.js';
import { installedPath } from '../core/installed.js';
import { statOf } from './files.js';
import { childEnvironment, runProcess } from './processes/process.js';

/** This build as a tar file, with all that it needs to run in a CI job. */
export async function packedBuild(): Promise<Buffer> {
  const parts = ['package.json', 'LICENSE', 'action.yml', 'dist', 'gate-packs', 'schemas', 'profiles'];
  const { exitCode, stdout } = await runProcess({
    argv: ['tar', '-czf', '-', '--exclude=dist/types', '--exclude=*.bin', ...parts],
    cwd: installedPath(),
    env: childEnvironment(),
    timeoutMs: 60_000,
    outputBytes: 2 ** 28,
  });
  return exitCode === 0
    ? stdout
    : refuse('write-failed', 'The build could not be packed for CI. Install tar, or pass --action.');
}

/** Where a shell would find a program, after looking in some folders first. */
export const programOnPath = (program: string, first: readonly string[] = []): string | undefined =>
  [...first, ...(process.env.PATH ?? '').split(delimiter)]
    .filter(isAbsolute)
    .flatMap((folder) => [join(folder, program), join(folder, `${program}.cmd`)])
    .find(statOf);
