import { join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type { Redactor } from '../../evidence/secrets.js';
import { redactorOf } from '../../evidence/secrets.js';
import { namesIn, realPath } from '../../host/files.js';
import { readerIn } from '../scan/project-files.js';
import type { Workspace } from '../workspace.js';

const ENV_FILE = /^\.env($|\.(?!.*(example|sample|template|dist|defaults?|schema)$))/;

export function envFilesOf({ root, policy, session }: Workspace): string[] {
  const folders = ['.', session.git?.top ?? '.', ...Object.values(policy.commands ?? {}).map(({ cwd = '.' }) => cwd)];
  return [...new Set(folders.map((folder) => resolve(root, folder)))].flatMap((folder) =>
    namesIn(folder).flatMap((name) => (ENV_FILE.test(name) ? realPath(join(folder, name)) : [])),
  );
}

/** Knows the secrets that a workspace's commands could print: ours, the policy's, and those of its `.env` files. */
export function redactorFor(workspace: Workspace): Redactor {
  const { policy, session } = workspace;
  const inFiles = envFilesOf(workspace).flatMap((file) => Object.values(parseEnv(readerIn('')(file))).map(String));
  const inPolicy = Object.values(policy.commands ?? {}).flatMap(({ env = {} }) =>
    Object.entries(env).map(([name, value]) => [name, String(value)] as const),
  );
  return redactorOf([...Object.entries(process.env), ...inPolicy, ['--state', session.state]], inFiles);
}
