import { join } from 'node:path';
import { matcher } from '../../core/globs.js';
import { sortedSet } from '../../core/order.js';
import { quote, quoteSome } from '../../core/text.js';
import { refuseUnreadable, statOf } from '../../host/files.js';
import { findPaths } from '../../host/find-files.js';
import { within } from '../../host/paths.js';
import { isToolFolder } from '../../toolchains/toolchains.js';
import { finding } from '../../verdict/finding.js';
import type { Workspace } from '../workspace.js';
import type { SourceState } from './source-state.js';

export const isDependencyFolder = (absolute: string, name: string): boolean =>
  isToolFolder(name, (mark) => statOf(join(absolute, mark)) !== undefined);

/**
 * The files that match guarded patterns, ignored or not. Dependency folders, caches and nested worktrees are searched
 * only for a pattern that names them, but what git tracks in them always counts.
 */
export async function guardedPaths(
  workspace: Workspace,
  source: SourceState,
  patterns: readonly string[],
): Promise<string[]> {
  if (patterns.length === 0) return [];
  const {
    root,
    session: { git },
    warnings,
  } = workspace;
  const matches = matcher(patterns, workspace);
  const worktrees = ((await git?.worktrees()) ?? []).flatMap((top) => within(root, top) || []);
  const found = findPaths(workspace, patterns, {
    enter(path, name, pattern) {
      if (worktrees.includes(path)) return `${pattern}/`.startsWith(`${path}/`);
      return pattern.split('/').includes(name) || !isDependencyFolder(join(root, path), name);
    },
    denied(path) {
      if (matches(path)) refuseUnreadable(path);
      const warning = `The folder ${quote(path)} cannot be read, so it was not searched for protected files.`;
      if (!warnings.includes(warning)) warnings.push(warning);
    },
  });
  return sortedSet([...found, ...source.listing.index.paths.filter(matches)]);
}

/** The protected paths that the trusted branch has changed since this one forked from it. */
export async function protectedDrift(workspace: Workspace): Promise<string[]> {
  const {
    session: { git },
    base,
    trusted,
    policy,
  } = workspace;
  if (!git || !base || base === trusted || !policy.protect?.length) return [];
  const [then, now] = await Promise.all([git.tree(base), git.tree(trusted)]);
  const differing = [...then.keys(), ...now.keys()].filter((path) => then.get(path)?.id !== now.get(path)?.id);
  return sortedSet(differing).filter(matcher(policy.protect, workspace));
}

/** What a reader should know of the checkout, though it decides no evaluation. */
export async function checkoutWarnings(
  workspace: Workspace,
  { filtered, listing, files }: SourceState,
): Promise<string[]> {
  const warnings: string[] = [];
  const drift = await protectedDrift(workspace);
  if (drift.length > 0) {
    const { message, remedy } = finding('base-outdated', drift);
    warnings.push(`${message} A release holds on that. ${remedy}`);
  }
  if (filtered.size > 0)
    warnings.push(
      `${quoteSome([...filtered.keys()])} counts as changed, since Gatewright does not run the clean filter ${quoteSome(sortedSet(filtered.values()))}.`,
    );
  const omitted = [...listing.skipped].filter((path) => files.get(path)?.mode === 0);
  if (omitted.length > 0)
    warnings.push(
      `This sparse checkout leaves out ${quoteSome(omitted)}. They count as unchanged, but no command saw them.`,
    );
  return warnings;
}
