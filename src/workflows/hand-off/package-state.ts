import { resolve } from 'node:path';
import { parseBytes } from '../../core/documents.js';
import { attempt, GatewrightError } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import type { Bindings } from '../../execution-package/bindings.js';
import { bindingDigests } from '../../execution-package/bindings.js';
import { SOURCE_KEY } from '../../execution-package/package.js';
import type { OpenedPackage } from '../../execution-package/verify.js';
import { readBounded } from '../../host/files.js';
import { findPaths } from '../../host/find-files.js';
import type { Git } from '../../host/git/git.js';
import { digestOf, sameJson } from '../../integrity/digest.js';
import type { BindingName } from '../../policy/policy.js';
import { BINDING_NAMES, POLICY_FILE, parsePolicy } from '../../policy/policy.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import { sourceChanges, statesOf } from '../../workspace/scan/source-state.js';
import { wholePolicyDigests } from '../../workspace/stored/upgrade.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Checkout } from '../verify/genuine.js';
import { forksOf, isMerged } from './find-package.js';

// What a package is bound to in this workspace, and how that has moved.

/** Whose signatures count is checked on its own, and is no part of the work. */
const withoutKeys = (policy: unknown): string => digestOf({ ...Object(policy), trustRoot: undefined });

/** Each binding covers the files that the policy names for it and, for three of them, a part of the policy itself. */
export async function deriveBindings(
  workspace: Workspace,
  source: SourceState,
  policyDigest = workspace.digest && withoutKeys(workspace.policy),
): Promise<Bindings> {
  const { policy, floors } = workspace;
  const inherent: Partial<Record<BindingName, unknown>> = {
    policy: [policyDigest, floors.floors.map(({ pack }) => pack.pin)],
    verificationPlan: policy.commands,
    evidence: policy.evidence,
  };
  const files = new Map<BindingName, string[]>();
  for (const name of BINDING_NAMES) {
    const states = await statesOf(workspace, findPaths(workspace, policy.packages?.bindings[name] ?? []), source);
    files.set(name, [...states].map(([path, { id }]) => `${path} ${id}`).sort());
  }
  return {
    sourceState: { [SOURCE_KEY]: source.digest },
    ...bindingDigests((name) => digestOf({ name, policy: inherent[name], files: files.get(name) })),
  };
}

async function policyAt(git: Git, commit: string): Promise<unknown> {
  const entry = (await git.tree(commit)).get(POLICY_FILE);
  const [bytes] = await git.blobs(entry ? [entry.id] : []);
  const document = bytes && attempt(() => parseBytes(bytes, POLICY_FILE) ?? {});
  return document instanceof GatewrightError ? undefined : document;
}

export interface PackageState {
  bindings: Bindings;
  /** How the source differs from the package's commit. Undefined where that commit is not here. */
  changed: string[] | undefined;
}

/** This workspace's bindings, as a package should be compared with them: a change of `trustRoot` alone moves none. */
export async function stateFor(
  { workspace, source }: Checkout,
  content: OpenedPackage['content'],
): Promise<PackageState> {
  const { git } = workspace.session;
  const bindings = await deriveBindings(workspace, source);
  if (!('format' in content) || sameJson(bindings, content.bindings)) return { bindings, changed: undefined };
  const commit = content.commit ? await git?.commit(content.commit) : undefined;
  const then = git && commit ? await policyAt(git, commit) : undefined;
  const changed = commit
    ? (await sourceChanges({ ...workspace, base: commit }, source))?.map(({ path }) => path)
    : undefined;

  const isSamePolicy =
    then !== undefined && withoutKeys(attempt(() => parsePolicy(then, POLICY_FILE))) === withoutKeys(workspace.policy);
  for (const whole of wholePolicyDigests(workspace, isSamePolicy ? then : undefined)) {
    const { policyDigest } = await deriveBindings(workspace, source, whole);
    if (policyDigest === content.bindings.policyDigest) bindings.policyDigest = policyDigest;
  }
  if (then !== undefined && !content.dirty && changed?.join() === POLICY_FILE) {
    const now = attempt(() =>
      parseBytes(readBounded(resolve(workspace.root, POLICY_FILE), POLICY_FILE, LIMITS.yamlBytes), POLICY_FILE),
    );
    if (!(now instanceof GatewrightError) && withoutKeys(now) === withoutKeys(then))
      bindings.sourceState = content.bindings.sourceState;
  }
  return { bindings, changed };
}

/** The step that makes a stale package of use again. */
export async function staleAdvice(
  workspace: Workspace,
  { content, packageId }: OpenedPackage,
  from: string,
): Promise<string[]> {
  const {
    head,
    session: { git },
  } = workspace;
  if (!('format' in content))
    return ['Only a Gatewright package can be carried forward. Write its tasks as a new plan.'];
  const forks = await forksOf(workspace, content.featureId, packageId);
  const join: string[] = [];
  for (const fork of forks) if (await isMerged(workspace, fork)) join.push(fork.name);
  const carry = `call build_execution_package with ${JSON.stringify({ from, ...(join.length > 0 && { join }) })}. Finished tasks are rechecked by the newest PROMOTE of this source, or else by the next, and are not redone.`;
  const { commit, dirty } = content;
  if (commit && commit !== head) {
    const isHere = await git?.commit(commit);
    if (!isHere || (head && (await git?.mergeBase(commit, head)) === head))
      return [
        `This checkout lacks the package's commit. Fetch and check out ${commit}.`,
        `If that work was rebased or squashed into this branch, ${carry}`,
      ];
  }
  return [
    `${dirty ? 'The sender had uncommitted edits, which a package does not carry. ' : ''}To go on from the source that is here, ${carry}`,
    ...forks
      .filter(({ name }) => !join.includes(name))
      .slice(0, 3)
      .map(
        ({ name }) =>
          `${name} is another fork of this work. If its code is here too, as after a squash, list it under "join".`,
      ),
  ];
}
