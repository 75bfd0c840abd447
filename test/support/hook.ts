import { execFile } from 'node:child_process';
import { MAIN } from './project.js';

/** Runs the built hook away from the workspace, so that only its input can lead there. */
export function hook(project, input = {}, flags = [], main = MAIN, env = {}) {
  return new Promise((done) => {
    const child = execFile(
      process.execPath,
      [main, 'hook', '--state', project.state, ...flags],
      { cwd: project.home, env: { ...process.env, CLAUDE_CODE_ENTRYPOINT: 'cli', ...env } },
      (error, stdout, stderr) => done({ code: error?.code ?? 0, output: JSON.parse(stdout), stderr }),
    );
    child.stdin.end(
      typeof input === 'string' ? input : JSON.stringify({ session_id: 's', cwd: project.root, ...input }),
    );
  });
}
export const outputOf = async (...args) => (await hook(...args)).output;
