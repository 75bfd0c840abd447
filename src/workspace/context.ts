import { rulesDigestOf } from '../policy/policy.js';
import type { RecordContext } from '../verdict/record-context.js';
import type { SourceState } from './scan/source-state.js';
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
