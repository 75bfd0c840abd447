import { isAmongTests, isCode, isNamedAsTest } from '../../change/code-files.js';
import { codeUnderTest } from '../../change/test-side.js';
import { matcher } from '../../core/globs.js';
import { quoteSome } from '../../core/text.js';
import type { ExpandedFloors } from '../../packs/floors.js';
import { anyHas } from '../../packs/provider.js';
import { metricsReadBy } from '../../packs/resolve.js';
import type { Policy } from '../../policy/policy.js';
import { commandNamed, evidenceRules, TESTS_PROVIDER } from '../../policy/policy.js';
import { runnerOf } from '../../runners/runners.js';
import { projectFiles } from '../../workspace/scan/project-files.js';
import type { Workspace } from '../../workspace/workspace.js';

/** What a policy lacks for the experiments to guard its tests. */
export async function experimentWarnings(
  workspace: Workspace,
  policy: Policy,
  { floors }: ExpandedFloors,
): Promise<string[]> {
  const metrics = metricsReadBy(floors.map(({ pack }) => pack)).get(TESTS_PROVIDER) ?? new Set<string>();
  const { testFiles } = evidenceRules(policy).get(TESTS_PROVIDER) ?? {};
  const warnings: string[] = [];
  const lacking = Object.entries({ 'core:tests/base-tests': 'base-tests-lost', 'core:tests/proven': 'work-unproven' })
    .filter(([, metric]) => !metrics.has(metric))
    .map(([id]) => id);
  if (metrics.size > 0 && lacking.length > 0)
    warnings.push(
      `A change can edit the tests that judge it. For more than a green run, add the floor ${lacking.join(' and ')}${testFiles ? '' : ', with evidence.tests.testFiles'}. Test files then need no "protect".`,
    );
  for (const name of Object.keys(policy.commands ?? {})) runnerOf(commandNamed(policy, name));
  if (!testFiles) {
    if (anyHas(workspace.builtIns, TESTS_PROVIDER, metrics, 'experiment'))
      warnings.push(
        'A floor runs the tests on other trees, and always holds without "run" and "testFiles" under evidence.tests.',
      );
    return warnings;
  }
  const files = await projectFiles(workspace.root, workspace.session.git);
  const isTestFile = matcher(testFiles, workspace);
  const code = files.paths.filter(isCode);
  const tested = code.every(isTestFile)
    ? code.filter((path) => !isAmongTests(path))
    : await codeUnderTest(files, isTestFile);
  if (tested.length > 0)
    warnings.push(
      `testFiles matches ${quoteSome(tested)}, which seems to be code under test. The base's tests would never see a change to it. Take it out, as with "!${tested[0]}".`,
    );
  const outside = code.filter((path) => isNamedAsTest(path) && !isTestFile(path));
  if (outside.length > 0)
    warnings.push(`testFiles does not match ${quoteSome(outside)}, so an edit there could hide a regression.`);
  return warnings;
}
