import { refuse } from '../../core/errors.js';
import type { Call } from '../../workspace/call.js';
import { verdictsOnBranch } from '../../workspace/history.js';
import { openWorkspace } from '../../workspace/workspace.js';

/** This branch's verdicts, oldest first, so that a person sees what was tried before a PROMOTE. */
export async function listHistory(most: number, { session }: Call) {
  if (!Number.isInteger(most) || most < 1) refuse('arguments-invalid', '--limit takes a whole number from 1.');
  const workspace = await openWorkspace(session);
  const verdicts = [];
  let earlier = false;
  for await (const { at, decision, needsHuman, intent, commit, reason, report } of verdictsOnBranch(workspace)) {
    earlier = verdicts.length === most;
    if (earlier) break;
    verdicts.unshift({ at, decision, needsHuman: needsHuman || undefined, intent, commit, reason, report });
  }
  return {
    branch: workspace.branch,
    verdicts,
    next: earlier ? ['There are earlier verdicts. Raise --limit to see them.'] : [],
  };
}
