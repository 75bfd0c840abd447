import { devNull } from 'node:os';
import type { ProcessResult, ProcessSpec } from '../processes/process.js';
import { childEnvironment, runProcess } from '../processes/process.js';

/** Only plumbing that reads objects, refs and the index is used, so no filter or diff driver can run. These stop the rest. */
const HARDENING = [
  '-c',
  'core.fsmonitor=false',
  '-c',
  `core.hooksPath=${devNull}`,
  '-c',
  'protocol.allow=never',
  '-c',
  'advice.graftFileDeprecated=false',
];

export function gitEnvironment(): NodeJS.ProcessEnv {
  const inherited = Object.entries(childEnvironment()).filter(
    ([name]) => !name.startsWith('GIT_') || /^GIT_(CONFIG_|CEILING_)/.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    LC_ALL: 'C',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_GRAFT_FILE: devNull,
    GIT_OPTIONAL_LOCKS: '0',
    GIT_NO_LAZY_FETCH: '1',
  };
}

export function invokeGit(
  args: readonly string[],
  spec: Pick<ProcessSpec, 'cwd' | 'env' | 'input' | 'signal'>,
): Promise<ProcessResult> {
  return runProcess({
    argv: ['git', ...HARDENING, ...args],
    timeoutMs: 120_000,
    outputBytes: 2 ** 30,
    stopOnFlood: true,
    ...spec,
  });
}
