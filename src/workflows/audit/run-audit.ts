import { basename, dirname, isAbsolute, join, posix } from 'node:path';
import { type FileChange, judgeClaim, mutationFindings, type Rules } from '../../change-audit/audit.js';
import type { Claim } from '../../change-audit/claim.js';
import { type AuditResult, GATE_EXITS, resultOf } from '../../change-audit/findings.js';
import { refuse } from '../../core/errors.js';
import { realPath } from '../../host/files.js';
import type { Git } from '../../host/git/git.js';
import { within } from '../../host/paths.js';
import { sameJson } from '../../integrity/digest.js';
import type { Scanner, Snapshot } from '../../workspace/scan/snapshot.js';
import { compareSnapshots } from '../../workspace/scan/snapshot-diff.js';

interface Verifier {
  name: string;
  /** Resolves to why it failed, or undefined. */
  run(): Promise<string | undefined>;
}

export const LEFT_BEHIND = 'left a process running, which could write after the check. It was ended.';

export async function requireCommitId(git: Git | undefined, base: string): Promise<void> {
  if (!/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(base) || (await git?.commit(base)) !== base) {
    refuse(
      'base-invalid',
      'The base must be the full id of a commit in this repository. A branch name or HEAD could be moved.',
    );
  }
}

function relativeTo(root: string, claimed: string): string | undefined {
  const path = isAbsolute(claimed)
    ? within(root, join(realPath(dirname(claimed)), basename(claimed)))
    : posix.normalize(claimed).replace(/\/$/, '');
  return path === undefined || ['', '.', '..'].includes(path) || path.startsWith('../') ? undefined : path;
}

/** The one audit behind the tool and the drop-in gate. `before` is the workspace before any verifier has run. */
export async function runAudit(
  scanner: Scanner,
  { base, before }: { base: Snapshot; before: Snapshot },
  claim: Claim,
  options: Omit<Rules, 'verifiers' | 'relativePath'>,
  verifiers: readonly Verifier[],
): Promise<AuditResult & { changes: FileChange[] }> {
  const diff = await compareSnapshots(scanner, base, before);
  const { declared, ...result } = judgeClaim(claim, diff, {
    ...options,
    verifiers: verifiers.length,
    relativePath: (claimed) => relativeTo(scanner.root, claimed),
  });
  const isExempt = (path: string) => options.allowed(path) && !declared.has(path);
  const changes = diff.changes.filter(({ path }) => !isExempt(path));
  if (result.exitCode !== GATE_EXITS.accepted) return { ...result, changes };
  for (const { name, run } of verifiers) {
    const failure = await run();
    if (failure)
      return {
        ...resultOf([{ code: 'verifier-failed', message: `The verifier ${name} ${failure}` }]),
        changes,
      };
  }
  const after = await scanner.scan(before);
  const moved = before.repositories.filter(
    ({ prefix, head, staged }) =>
      !after.repositories.some((now) => now.prefix === prefix && now.head === head && sameJson(now.staged, staged)),
  );
  const mutated = await compareSnapshots(scanner, before, after);
  const findings = mutationFindings(
    mutated,
    moved.map(({ prefix }) => `${prefix}.git`),
    isExempt,
    await scanner.trackedAmong(mutated.changes.map(({ path }) => path)),
  );
  return { ...resultOf(findings), changes };
}
