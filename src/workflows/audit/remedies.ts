import type { AuditFinding } from '../../change-audit/findings.js';
import { AUDIT_FINDINGS } from '../../change-audit/findings.js';
import { sortedSet } from '../../core/order.js';
import { label, quoteSome } from '../../core/text.js';
import { readRuns } from '../../lab/read-run.js';
import { POLICY_FILE } from '../../policy/policy.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { withoutFolders } from '../../workspace/running/output.js';
import type { Workspace } from '../../workspace/workspace.js';

const SHOWN_TESTS = 6;
const MAY_BE_CACHE: readonly AuditFinding['code'][] = ['undeclared-change', 'verifier-mutation'];

/** What would lift each kind of finding. Files that git ignores are most likely a build's, and get the entry that excuses them. */
export async function remediesFor(
  { session: { git } }: Workspace,
  findings: readonly AuditFinding[],
): Promise<string[]> {
  const doubtful = findings.filter(({ code }) => MAY_BE_CACHE.includes(code));
  const ignored = new Set(doubtful.length > 0 ? await git?.ignored() : []);
  const entryOf = ({ code, path = '' }: AuditFinding) =>
    MAY_BE_CACHE.includes(code)
      ? [...path.matchAll(/\/|$/g)].map(({ index }) => path.slice(0, index + 1)).find((start) => ignored.has(start))
      : undefined;
  const entries = sortedSet(findings.flatMap((one) => entryOf(one)?.replace(/\/$/, '') ?? []));
  const others = new Set(findings.filter((one) => entryOf(one) === undefined).map(({ code }) => code));
  const allow = `Git ignores ${quoteSome(entries)}. If a build or a tool writes there, ask a person to add that to audit.allow in ${POLICY_FILE}; otherwise claim it or undo it.`;
  return [
    ...[...others].map((code) => `${code}: ${AUDIT_FINDINGS[code].remedy}`),
    ...(entries.length > 0 ? [allow] : []),
  ];
}

/** The tests that failed in a verifier's result files. They stay out of the signed record. */
export async function failedTestsIn(root: string, run: CommandRun) {
  const { result: trial } = await readRuns(root, [run], { prepare: [], tests: [run.name] });
  return [...trial.tests.values()]
    .flatMap(({ failure }) => failure ?? [])
    .slice(0, SHOWN_TESTS)
    .map(({ name, place, message }) => ({
      test: label(name, 200),
      at: place && label(place),
      message: label(withoutFolders(message), 400),
    }));
}
