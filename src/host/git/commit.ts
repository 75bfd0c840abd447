import { childEnvironment } from '../processes/process.js';
import { invokeGit } from './invoke.js';

/** Commits one file in the person's name, and leaves whatever else they have staged. False if git would not. */
export async function commitAlone(cwd: string, path: string, message: string): Promise<boolean> {
  const succeeds = async (...args: string[]) =>
    (await invokeGit([...args, '--', path], { cwd, env: childEnvironment() })).exitCode === 0;
  return (await succeeds('add', '--force')) && succeeds('commit', '--quiet', '--only', '--message', message);
}
