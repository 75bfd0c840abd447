import { diffOf } from '../../change/file-diff.js';
import { asRefusal, attempt, GatewrightError, refuse } from '../../core/errors.js';
import { own } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { label } from '../../core/text.js';
import { readBounded } from '../../host/files.js';
import { blobId } from '../../host/git/content-id.js';
import { workspaceFile } from '../../host/paths.js';
import type { Details } from '../../verdict/details.js';
import { digestOfItems, itemGrants } from '../../verdict/details.js';
import type { Finding, Grant } from '../../verdict/finding.js';
import { contextOfQuestion, describeItem, gathered } from '../../verdict/next-steps.js';
import { detailsOf } from '../../workspace/stored/details.js';
import type { Workspace } from '../../workspace/workspace.js';

/** What a person is asked to accept. */
export interface ApprovalRequest {
  message: string;
  grants: Grant[];
  /** Each grant in words, where its name alone does not say what is asked. */
  lines?: string[] | undefined;
  /** How the policy was edited or a test fails, as the lines of a diff. */
  diff?: string[] | undefined;
}

const MOST_DIFFS = 5;

/** The lines that an edit of the policy or a floor pack removes and adds. Other guarded files may hold gold labels. */
async function policyDiff(workspace: Workspace, { name, version = '' }: Grant): Promise<string[]> {
  const {
    root,
    session: { git },
  } = workspace;
  const texts: string[] = [];
  for (const id of version.split(' -> ')) {
    const file = attempt(() => readBounded(workspaceFile(root, name).absolute, name, LIMITS.yamlBytes));
    const onDisk =
      !(file instanceof GatewrightError) && git && blobId(git.objectFormat, file) === id ? [file] : undefined;
    const found = /^[\da-f]+$/.test(id) ? (onDisk ?? (await git?.blobs([id]).catch(asRefusal))) : undefined;
    if (id !== 'absent' && !Array.isArray(found)) return [];
    texts.push(Array.isArray(found) ? String(found[0]) : '');
  }
  const { added, removed } = diffOf(name, texts[0] ?? '', texts[1] ?? '');
  const lines = [...removed.map((line) => ({ ...line, sign: '-' })), ...added.map((line) => ({ ...line, sign: '+' }))];
  return [`# ${name}`, ...lines.sort((a, b) => a.hunk - b.hunk).map(({ sign, text }) => sign + text)].map((line) =>
    label(line, 2_000),
  );
}

/** Undefined for a finding whose tests or items only another store has. */
export async function requestFor(
  workspace: Workspace,
  finding: Finding,
  details: Details,
): Promise<ApprovalRequest | undefined> {
  const { code, message, grants = [], itemsDigest, itemsVersion } = finding;
  if (!itemsDigest) {
    const diffs =
      code === 'policy-changed' ? await Promise.all(grants.map((grant) => policyDiff(workspace, grant))) : [];
    return { message, grants, diff: diffs.flat() };
  }
  const items = own(details, code) ?? [];
  if (itemsDigest !== digestOfItems(items)) return undefined;
  return {
    message: message + contextOfQuestion(code, details),
    grants: itemGrants({ code, itemsVersion }, items),
    lines: gathered(items).map((item) => describeItem(item, 1_000)),
    diff: gathered(items)
      .slice(0, MOST_DIFFS)
      .flatMap(({ name, diff }) => (diff ? [`# ${label(name)}`, ...diff] : [])),
  };
}

export async function evaluationRequests(
  workspace: Workspace,
  digest: string,
  findings: readonly Finding[],
): Promise<ApprovalRequest[]> {
  const details = await detailsOf(workspace, digest);
  const requests = await Promise.all(
    findings.filter(({ needsHuman }) => needsHuman).map((finding) => requestFor(workspace, finding, details)),
  );
  return requests.map(
    (request) =>
      request ??
      refuse(
        'items-unavailable',
        'The report names tests or items that only the store that made it has. Run `gatewright evaluate` here, and approve that report.',
      ),
  );
}
