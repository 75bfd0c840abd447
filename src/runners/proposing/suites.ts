import type { Project } from '../../core/files/project.js';
import { matcher } from '../../core/globs.js';
import { own } from '../../core/json.js';
import type { Suite } from '../runner.js';
import { RUNNERS } from '../runners.js';
import { npmSuite } from './npm-suite.js';

/** A manifest that is there only for a tool has no tests, and these runners would fail for finding none. */
const NEEDS_TESTS: Record<string, RegExp> = { pytest: /\.py$/, node: /\.[cm]?[jt]s$/ };

export const litterOf = (project: Project, { runners, toolchain, litter = [] }: Suite): string[] =>
  runners.length > 0 ? [...(toolchain.litter?.(project) ?? []), ...litter] : [];

/** The suites that a project has. */
export async function suitesOf(project: Project): Promise<Suite[]> {
  const proposed = RUNNERS.flatMap((runner) => {
    const proposal = runner.propose?.(project);
    return proposal ? { ...proposal, toolchain: runner.toolchain, runners: [runner] } : [];
  });
  const found = [(await npmSuite(project)) ?? [], proposed].flat();
  const hasTests = ({ runners }: Suite) =>
    runners.some(({ name, testFiles }) => {
      const code = own(NEEDS_TESTS, name);
      return !code || project.paths.filter((path) => code.test(path)).some(matcher(testFiles));
    });
  return found.some(hasTests) && found.length > 1 ? found.filter(hasTests) : found;
}
