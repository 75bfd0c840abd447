import type { Change } from '../core/files/change.js';
import { label } from '../core/text.js';
import { rulesDigestOf } from '../policy/policy.js';
import { isPostgres } from '../store/open-store.js';
import type { JudgedChange, RecordContext } from '../verdict/record-context.js';
import type { SourceState } from './scan/source-state.js';
import { sourceChanges } from './scan/source-state.js';
import type { Workspace } from './workspace.js';

export function contextOf(workspace: Workspace, source: SourceState): RecordContext {
  const { id, head = null, trusted = null, base = null, digest, policy } = workspace;
  return {
    workspaceId: id,
    sourceState: source.digest,
    dirty: source.dirty,
    head,
    trusted,
    base,
    policyDigest: digest,
    rulesDigest: rulesDigestOf(policy),
  };
}

const RECORDED_PATHS = 500;
const SHOWN_PATHS = 20;

export const judgedChange = ({ branch }: Workspace, changes: readonly Change[] = []): JudgedChange => ({
  branch: branch ?? null,
  count: changes.length,
  paths: changes.slice(0, RECORDED_PATHS).map(({ path }) => path),
});

/** The fields by which a verdict says what it judged. */
export function describeChange(
  { base, trusted, trustedRef, session }: Workspace,
  { branch, count, paths }: JudgedChange,
) {
  return {
    branch: branch === null ? undefined : label(branch),
    trustedRef: trustedRef && label(trustedRef),
    trusted,
    base,
    store: isPostgres(session.state) ? 'team' : undefined,
    changedCount: count,
    changedFiles: paths.slice(0, SHOWN_PATHS).map((path) => label(path)),
  };
}

export const describeSource = async (workspace: Workspace, source: SourceState) =>
  describeChange(workspace, judgedChange(workspace, await sourceChanges(workspace, source)));
