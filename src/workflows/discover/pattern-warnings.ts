import { isExclusion, matcher } from '../../core/globs.js';
import { quote } from '../../core/text.js';
import { findPaths } from '../../host/find-files.js';
import type { Policy } from '../../policy/policy.js';
import { baselinePatterns, evidenceRules, outputPatterns } from '../../policy/policy.js';
import type { Workspace } from '../../workspace/workspace.js';

/** A pattern that matches nothing guards or excuses nothing, which is usually a slip of the pen. */
export async function patternWarnings(workspace: Workspace, policy: Policy): Promise<string[]> {
  const rules = [...evidenceRules(policy).values()];
  // Result files and caches need not exist yet, so only their letter case is checked.
  const keys = [
    { key: 'protect', patterns: policy.protect, mustExist: true },
    { key: 'baseline', patterns: baselinePatterns(policy), mustExist: true },
    { key: 'exclude', patterns: rules.flatMap(({ exclude = [] }) => exclude), mustExist: true },
    {
      key: 'skipWhenOnlyChanged',
      patterns: policy.gates?.floors?.flatMap((floor) => floor.skipWhenOnlyChanged ?? []),
      mustExist: true,
    },
    { key: 'files', patterns: rules.flatMap(({ files = [] }) => files), mustExist: false },
    { key: 'outputs', patterns: outputPatterns(policy), mustExist: false },
    { key: 'audit.allow', patterns: policy.audit?.allow, mustExist: false },
  ];
  const tracked = [...((await workspace.session.git?.files(false))?.index.keys() ?? [])];
  const firstMatch = (pattern: string, ignoreCase: boolean | undefined) =>
    tracked.find(matcher([pattern], { ignoreCase })) ??
    findPaths({ root: workspace.root, ignoreCase }, [pattern], {
      enter: (_, name) => name !== 'node_modules' || pattern.includes(name),
    })[0];
  return keys.flatMap(({ key, patterns = [], mustExist }) =>
    patterns
      .filter((pattern) => !isExclusion(pattern) && !firstMatch(pattern, false))
      .flatMap((pattern) => {
        const other = firstMatch(pattern, true);
        if (other)
          return `${key}: ${quote(pattern)} matches only in another letter case, as ${quote(other)}. Where case matters, it matches nothing.`;
        return mustExist
          ? `${key}: ${quote(pattern)} matches nothing. That is fine if it is meant for a file that does not exist yet.`
          : [];
      }),
  );
}
