import { posix } from 'node:path';
import { isAmongTests } from '../../change/code-files.js';
import { importsOf } from '../../change/imports.js';
import type { Project } from '../../core/files/project.js';
import { dig, walkJson } from '../../core/json.js';
import { manifestIn, workspacesOf } from '../../toolchains/npm.js';
import type { Step } from './npm-scripts.js';

const BUILT = /(^|\/)(dist|build|lib|out|dist-test)(\/|$)/;

/**
 * Whether tests seem to read what a build writes: by a path, or through the entry point of another package of the
 * workspace. This is a guess, which `init --check` puts right.
 */
export async function testsNeedBuild(project: Project, steps: readonly Step[]): Promise<boolean> {
  const isBuilt = (path: string) => {
    const built = BUILT.exec(path);
    const folder = built && `${path.slice(0, built.index + built[0].length).replace(/\/$/, '')}/`;
    return folder !== null && !project.paths.some((one) => one.startsWith(folder));
  };
  const tests = project.paths.filter(
    (path) => /\.[cm]?[jt]sx?$/.test(path) && isAmongTests(path) && !/(^|\/)(fixtures|testdata)\//.test(path),
  );
  const named = [
    ...steps.flatMap(({ folder, words }) => words.slice(1).map((word) => posix.join(folder, word))),
    ...(await Promise.all(tests.map((path) => importsOf(path, project.read(path))))).flat(),
  ];
  if (named.some(isBuilt)) return true;
  const hasAliases = project.paths.some(
    (path) =>
      /(vite|vitest|jest)\.config\.\w+$/.test(path) && /alias|moduleNameMapper|tsconfigPaths/.test(project.read(path)),
  );
  const imported = tests.map(project.read).join('\n');
  const manifests = ['.', ...workspacesOf(project)].map((folder) => ({
    folder,
    manifest: manifestIn(project, folder),
  }));
  return (
    !hasAliases &&
    manifests.some(({ folder, manifest }) => {
      const name = String(dig(manifest, 'name'));
      const entries: string[] = [];
      walkJson(
        [dig(manifest, 'main'), dig(manifest, 'exports')],
        (entry) => typeof entry === 'string' && entries.push(entry),
      );
      const isUsed =
        /from ['"]\.\.\/?['"]|require\(['"]\.\.\/?['"]/.test(imported) ||
        imported.includes(`'${name}`) ||
        imported.includes(`"${name}`) ||
        manifests.some((other) => dig(other.manifest, 'dependencies', name));
      return isUsed && entries.some((entry) => isBuilt(posix.join(folder, entry)));
    })
  );
}
