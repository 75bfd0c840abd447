import { MAX_ENVELOPE_BYTES, parseEnvelopeBytes } from '../../change-audit/claim.js';
import type { AuditFinding } from '../../change-audit/findings.js';
import { type AuditResult, resultOf } from '../../change-audit/findings.js';
import { fnmatcher } from '../../change-audit/fnmatch.js';
import { attempt, codeOf, describeError, GatewrightError, refuse } from '../../core/errors.js';
import { installedPath } from '../../core/installed.js';
import { shellWord } from '../../core/text.js';
import { createFile, readBounded, realPath, statOf } from '../../host/files.js';
import { Git } from '../../host/git/git.js';
import { childEnvironment, describeEnding, runProcess } from '../../host/processes/process.js';
import { Scanner } from '../../workspace/scan/snapshot.js';
import { LEFT_BEHIND, requireCommitId, runAudit } from './run-audit.js';

export interface GateRequest {
  envelope: string;
  repo: string;
  base: string;
  allow: string[];
  only: string[];
  expectEdits: boolean;
  /** `--verify` runs where the caller is; the newer flags run in the repository. */
  verifiers: { argv: string[]; inRepository: boolean }[];
  /** Variables that verifiers get even if they are among our own settings. */
  variables: string[];
  timeoutSeconds: number;
}

const failed = (code: AuditFinding['code'], message: string): AuditResult => resultOf([{ code, message }]);

/** The drop-in gate. A refusal that it throws is a usage error. */
export async function runQaGate(request: GateRequest): Promise<AuditResult> {
  const root = realPath(request.repo);
  if (!statOf(realPath(request.envelope))?.isFile()) refuse('file-not-found', '--envelope is not a file.');
  const git =
    (statOf(root)?.isDirectory() && (await Git.open(root))) || refuse('root-invalid', '--repo is not a git work tree.');
  await requireCommitId(git, request.base);
  const claim = attempt(() => parseEnvelopeBytes(readBounded(request.envelope, 'The envelope', MAX_ENVELOPE_BYTES)));
  if (claim instanceof GatewrightError) return failed('claim-invalid', claim.message);
  if (git.prefix !== '') return failed('root-invalid', '--repo must be the root of its work tree.');
  const verifiers = request.verifiers.map(({ argv, inRepository }, at) => ({
    name: `number ${at + 1}`,
    async run() {
      const result = await runProcess({
        argv,
        cwd: inRepository ? root : process.cwd(),
        env: {
          ...childEnvironment(),
          ...Object.fromEntries(request.variables.map((name) => [name, process.env[name]])),
        },
        timeoutMs: request.timeoutSeconds * 1000,
        echo: true,
        findEscapees: true,
        watched: true,
      });
      if (result.exitCode !== 0) return `${describeEnding(result)}.`;
      return result.leftBehind ? LEFT_BEHIND : undefined;
    },
  }));
  const scanner = new Scanner(root, git);
  const rules = {
    allowed: fnmatcher(request.allow),
    only: request.only,
    onlyCoversAllowed: true,
    acceptsNotes: false,
    expectEdits: request.expectEdits,
  };
  try {
    const base = await scanner.commitSnapshot(request.base);
    return await runAudit(scanner, { base, before: await scanner.scan(base) }, claim, rules, verifiers);
  } catch (error) {
    return failed('snapshot-failed', describeError(error));
  }
}

/** A script that names this very Node, for callers whose PATH does not have it. */
export function writeLauncher(path: string): void {
  try {
    createFile(
      path,
      `#!/bin/sh\nexec ${shellWord(process.execPath)} ${shellWord(installedPath('dist', 'qa-gate.js'))} "$@"\n`,
      0o755,
    );
  } catch (error) {
    refuse('file-not-written', `The launcher was not written (${codeOf(error)}). Name a new file.`);
  }
}
