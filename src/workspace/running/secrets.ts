import { join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type { Redactor } from '../../evidence/secrets.js';
import { redactorOf } from '../../evidence/secrets.js';
import { namesIn, realPath } from '../../host/files.js';
import { readerIn } from '../scan/project-files.js';
import type { Workspace } from '../workspace.js';

const ENV_FILE = /^\.env($|\.(?!.*(example|sample|template|dist|defaults?|schema)$))/;

/** Knows the secrets that a workspace's commands could print: ours, the policy's, and those of its `.env` files. */
export function redactorFor({ root, policy, session }: Workspace): Redactor {
  const commands = Object.values(policy.commands ?? {});
  const folders = new Set(
    ['.', session.git?.top ?? '.', ...commands.map(({ cwd = '.' }) => cwd)].map((folder) => resolve(root, folder)),
  );
  const inFiles = [...folders]
    .flatMap((folder) => namesIn(folder).flatMap((name) => (ENV_FILE.test(name) ? realPath(join(folder, name)) : [])))
    .flatMap((file) => Object.values(parseEnv(readerIn('')(file))).map(String));
  const inPolicy = commands.flatMap(({ env = {} }) =>
    Object.entries(env).map(([name, value]) => [name, String(value)] as const),
  );
  return redactorOf([...Object.entries(process.env), ...inPolicy, ['--state', session.state]], inFiles);
}
