import { isCode } from '../../change/code-files.js';
import { diffsOf } from '../../change/renames.js';
import { sideOf } from '../../change/sides.js';
import type { Change } from '../../core/files/change.js';
import { matcher } from '../../core/globs.js';
import { groupBy, sortedSet } from '../../core/order.js';
import type { Question } from '../../experiments/experiment.js';
import { digestOfBytes } from '../../integrity/digest.js';
import type { Materials } from '../../lab/materials.js';
import { traitsOf } from '../../packs/provider.js';
import { commandNamed, TESTS_PROVIDER } from '../../policy/policy.js';
import { changedTexts } from '../../workspace/scan/changed-lines.js';
import type { Subject } from './subject.js';
import { providersOnBase } from './subject.js';

type Asked = Pick<Question, 'wanted' | 'baselines' | 'comparesWithBase'>;

/** What the gates ask of experiments. Without a test side that is nothing, and without an intent no proof. */
export function askedOf(subject: Subject): Asked {
  const { workspace, evidence, intent } = subject;
  const hasSides = evidence.rules.get(TESTS_PROVIDER)?.testFiles !== undefined;
  const needOf = (name: string) => traitsOf(workspace.builtIns, { provider: TESTS_PROVIDER, name })?.experiment;
  const wanted = [...(subject.wanted.get(TESTS_PROVIDER) ?? [])].filter(
    (name) => !needOf(name) || (hasSides && (needOf(name) === 'base' || intent !== undefined)),
  );
  const baselines = sortedSet(providersOnBase(subject).flatMap((id) => evidence.rules.get(id)?.run ?? []));
  return { wanted: new Set(wanted), baselines, comparesWithBase: baselines.length > 0 || wanted.some(needOf) };
}

async function baseFilesOf({ git, base, isTestFile }: Materials): Promise<Question['baseFiles']> {
  const tree = await git.tree(base);
  const bySide = groupBy(tree.paths, (path) => sideOf(path, isTestFile));
  const tests = bySide.get('tests') ?? [];
  return {
    source: bySide.get('source') ?? [],
    tests,
    version: digestOfBytes(tests.map((path) => `${tree.get(path)?.id} ${path}`).join('\0')),
  };
}

/** Reads all that experiments need to know of a change. */
export async function questionOf(
  subject: Subject,
  materials: Materials,
  known: Pick<Question, 'own' | 'coverage' | 'hiddenTests' | 'risky'>,
): Promise<Question> {
  const { workspace, source, evidence, intent, approvals } = subject;
  const { git, sides, commands } = materials;
  const { maxProbes = 8, probeSeconds = 600, parallel = 1, exclude = [] } = evidence.rules.get(TESTS_PROVIDER) ?? {};
  const diffsIn = async (changes: readonly Change[]) =>
    diffsOf(
      await changedTexts(
        git,
        changes.filter(({ path }) => isCode(path)),
      ),
    );
  const excluded = sides.source.map(({ path }) => path).filter(matcher(exclude, workspace));
  return {
    ...askedOf(subject),
    ...known,
    intent,
    approvals,
    sides,
    version: source.digest,
    diffs: { source: await diffsIn(sides.source), tests: await diffsIn(sides.tests) },
    baseFiles: await baseFilesOf(materials),
    commandFolders: commands.tests.map((name) => commandNamed(workspace.policy, name).cwd),
    probing: { most: maxProbes, seconds: probeSeconds, atOnce: parallel, excluded },
    flaky: new Set(),
  };
}
