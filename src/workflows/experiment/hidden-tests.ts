import { join } from 'node:path';
import { hiddenCounts } from '../../experiments/proof.js';
import type { Version } from '../../experiments/sides.js';
import { changedTestFiles } from '../../experiments/sides.js';
import { realPath, walk } from '../../host/files.js';
import type { ExperimentFacts } from '../../verdict/rules/experiments.js';
import { changeScope } from '../../workspace/ledgers.js';
import { isDependencyFolder } from '../../workspace/scan/protected-paths.js';
import type { Scratch } from '../../workspace/trials/scratch.js';
import type { Subject } from './subject.js';
import type { Trials } from './trials.js';

/** Lays the operator's tests over the change. Only counts leave this function. */
export async function runHiddenTests(
  { workspace, source }: Subject,
  trials: Trials,
  folder: string,
): Promise<ExperimentFacts['hidden']> {
  const paths: string[] = [];
  walk(folder, '', (path) => paths.push(path), {
    enter: (_, name) => name !== '.git' && !isDependencyFolder(join(folder, name), name),
  });
  // The attempt counts from now, whether or not the caller waits for it.
  const attempt = await workspace.store.reserve(`hidden ${changeScope(workspace)}`, source.digest);
  const replaced = paths.filter((path) => source.files.has(path));
  const addHidden = async ({ tree }: Scratch) => {
    for (const path of paths) await tree.copy(path, realPath(join(folder, path)));
  };
  const removeReplaced = ({ tree }: Scratch) => {
    for (const path of replaced.filter((one) => !/conftest|__init__/.test(one))) tree.remove(path);
  };
  const isTestSideChanged = changedTestFiles(trials.sides).length > 0;
  async function countWith(tests: Version) {
    const withHidden = await trials.run('hidden tests', 'change', tests, { edit: addHidden });
    const isControl = replaced.length === 0 && (tests === 'change' || !isTestSideChanged);
    const without = await (isControl
      ? trials.control()
      : trials.run(tests === 'base' ? 'base tests' : 'control', 'change', tests, { edit: removeReplaced }));
    return hiddenCounts(without, withHidden);
  }
  // The change's own runner settings could leave a hidden test out. They serve only if the base's can run none.
  const counts = await countWith('base');
  return { ...(counts.total === 0 && isTestSideChanged ? await countWith('change') : counts), attempt };
}
