import { basename } from 'node:path';
import { identityOf } from '../../change/manifests.js';
import { own } from '../../core/json.js';
import { groupBy } from '../../core/order.js';
import { label, quoteSome } from '../../core/text.js';
import { namesIn } from '../../host/files.js';
import type { Release } from '../../qualification/release.js';
import type { Identity } from '../../toolchains/toolchain.js';
import { manifestAt, TOOLCHAINS } from '../../toolchains/toolchains.js';
import type { Approvals } from '../../verdict/approvals.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import type { Grant } from '../../verdict/finding.js';
import type { Part } from '../../verdict/rules/release.js';
import { readerIn } from '../../workspace/scan/project-files.js';
import type { Workspace } from '../../workspace/workspace.js';

// What a release says of itself to a person. None of it decides anything.

/** The name and version that the project's manifest gives. */
function manifestOf(root: string): Partial<Identity> {
  const read = readerIn(root);
  const names = namesIn(root).filter((name) => manifestAt(name)?.identity);
  const inOrder = TOOLCHAINS.flatMap((toolchain) => names.filter((name) => manifestAt(name, [toolchain])));
  return inOrder.map((name) => identityOf(name, read(name))).find((one) => one?.name ?? one?.version) ?? {};
}

export async function headingsOf(
  workspace: Workspace,
  title: string | undefined,
  parts: readonly Part[],
): Promise<{ project: string; title: string | undefined }> {
  const {
    root,
    head,
    branch,
    policy,
    session: { git },
  } = workspace;
  const { name, version } = manifestOf(root);
  const feature = parts.find((part) => part.kind === 'execution-package')?.terms.featureId;
  const tag = head && (await git?.history.tagAt(head));
  const named = title ?? tag ?? feature ?? version ?? branch;
  return { project: label(name ?? policy.workspaceId ?? basename(root)), title: named && label(named, 200) };
}

/** What each kind of grant is of. Names of tests and items stay out of signed records, so those are only counted. */
const SUBJECTS: Record<string, { phrase: string; named?: true }> = {
  'protected-path': { phrase: 'changes to protected files', named: true },
  'policy-changed': { phrase: 'changes to the policy', named: true },
  'baseline-changed': { phrase: 'changes to baselines', named: true },
  'approval-required': { phrase: "the package's required approvals", named: true },
  'gate-unproven': { phrase: 'gates without evidence', named: true },
  'terms-loosened': { phrase: 'looser terms', named: true },
  'failure-left-out': { phrase: 'leaving out failed evaluations' },
  'qualification-review': { phrase: 'the outcomes of qualification runs' },
  'expectation-changed': { phrase: 'changed expectations of tests' },
  'test-missing': { phrase: 'removed tests' },
  'base-test-missing': { phrase: 'removed tests' },
  'test-skipped': { phrase: 'skipped tests' },
};

function subjectsOf(grants: readonly Grant[]): string[] {
  return [...groupBy(grants, ({ code }) => code)].map(([code, group]) => {
    const { phrase = code.replaceAll('-', ' '), named } = own(SUBJECTS, code) ?? {};
    return named ? `${phrase}: ${quoteSome(group.map(({ name }) => name))}` : `${phrase} (${group.length})`;
  });
}

/** Each approval that some records relied on, with what it was of where this store knows. */
export function approvedIn(
  approvals: Approvals,
  evaluations: readonly Pick<Evaluation, 'approvals'>[],
): NonNullable<Release['approved']> {
  const used = evaluations.flatMap((evaluation) => evaluation.approvals);
  return [...new Map(used.map((one) => [one.digest, one])).values()].map((approval) => {
    const { by, grants = [] } = approvals.find(approval.digest)?.body ?? {};
    return { ...approval, by, what: approval.via === 'review' ? ['the pull request'] : subjectsOf(grants) };
  });
}
