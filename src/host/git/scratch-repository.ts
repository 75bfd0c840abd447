import { mkdirSync, readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { refuse } from '../../core/errors.js';
import { osPath } from '../file-names.js';
import { createFile } from '../files.js';
import type { ProcessSpec } from '../processes/process.js';
import type { Git } from './git.js';
import { PARTIAL_CLONE } from './git.js';
import { gitEnvironment, invokeGit } from './invoke.js';

// Repositories of our own, in scratch folders. They read the workspace's objects, and write nothing there.

/** With no configuration there is no filter to run. */
const bareEnvironment = (): NodeJS.ProcessEnv => ({
  ...gitEnvironment(),
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_COUNT: '0',
});

async function inScratch(
  args: readonly string[],
  spec: Pick<ProcessSpec, 'cwd' | 'env' | 'input' | 'signal'>,
): Promise<string> {
  const { exitCode, stdout } = await invokeGit(args, spec);
  if (exitCode !== 0)
    refuse(
      'git-failed',
      `git could not set up a scratch repository. Check that the temporary folder has room. ${PARTIAL_CLONE}`,
    );
  return stdout.toString().trim();
}

/** Makes a repository of a scratch folder, with all that it holds as one commit. */
export async function commitScratchFolder(cwd: string, env: NodeJS.ProcessEnv): Promise<string> {
  const identity = ['-c', 'user.name=Gatewright', '-c', 'user.email=gatewright@example.invalid'];
  await inScratch(['init', '-q', '--template='], { cwd, env });
  await inScratch(['add', '-Af'], { cwd, env });
  await inScratch([...identity, 'commit', '-qm', 'Base', '--allow-empty'], { cwd, env });
  return inScratch(['rev-parse', 'HEAD'], { cwd, env });
}

/** Checks a commit out into a new repository at `cwd`: all of it, or only some paths. Files stream from git. */
export async function checkOut(
  git: Git,
  commit: string,
  cwd: string,
  { only, signal }: { only?: readonly string[] | undefined; signal: AbortSignal },
): Promise<void> {
  const own = (name: string, content: string | Buffer) => createFile(join(cwd, '.git', name), content);
  const format =
    git.objectFormat === 'sha1'
      ? ''
      : `repositoryformatversion = 1\n[extensions]\nobjectformat = ${git.objectFormat}\n`;
  own('config', `[core]\nbare = false\n${format}`);
  own('HEAD', `${commit}\n`);
  own('objects/info/alternates', `${join(git.commonFolder, 'objects')}\n`);
  own('packed-refs', await git.tags());
  if (git.isShallow()) own('shallow', readFileSync(join(git.commonFolder, 'shallow')));
  mkdirSync(join(cwd, '.git/refs'));
  const spec = { cwd, env: bareEnvironment(), signal };
  const parallel = ['-c', 'checkout.workers=0'];
  await inScratch([...parallel, 'read-tree', '--reset', ...(only ? [] : ['-u']), commit], spec);
  if (only)
    await inScratch([...parallel, 'checkout-index', '-u', '-z', '--stdin'], {
      ...spec,
      input: osPath(only.join('\0')),
    });
}

/** Tells a scratch repository of files that were added, edited or removed, so that `git ls-files` answers as in the workspace. */
export async function stage(cwd: string, paths: readonly string[], signal: AbortSignal): Promise<void> {
  // A path that git will not take, such as one inside a submodule, only stays out of that answer.
  await invokeGit(['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
    cwd,
    env: bareEnvironment(),
    signal,
    input: osPath(paths.join('\0')),
  });
}
