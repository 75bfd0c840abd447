import { join } from 'node:path';
import { isCode, isFixture } from '../../change/code-files.js';
import { diffOf } from '../../change/file-diff.js';
import { changingDependencies, unmetRequirements } from '../../change/manifests.js';
import { diffsOf } from '../../change/renames.js';
import { sideOf } from '../../change/sides.js';
import { holdsStrictness } from '../../change/strictness.js';
import { digestsOf } from '../../change/units.js';
import type { Change } from '../../core/files/change.js';
import { groupBy, sortedSet } from '../../core/order.js';
import type { Question } from '../../experiments/experiment.js';
import { namesIn, realPath, statOf } from '../../host/files.js';
import { digestOfBytes } from '../../integrity/digest.js';
import type { Materials } from '../../lab/materials.js';
import { traitsOf } from '../../packs/provider.js';
import { derivesIntent } from '../../policy/intent.js';
import { commandNamed, TESTS_PROVIDER } from '../../policy/policy.js';
import { runnerOf } from '../../runners/runners.js';
import { isDependencyFile } from '../../toolchains/toolchains.js';
import { changedTexts } from '../../workspace/scan/changed-lines.js';
import { readerIn } from '../../workspace/scan/project-files.js';
import { heldOnBranch, promotedTestsOf, revertedCommit } from './branch-history.js';
import type { Subject } from './subject.js';
import { providersOnBase } from './subject.js';

type Asked = Pick<Question, 'wanted' | 'baselines' | 'comparesWithBase'>;

/** What the gates ask of experiments. Without a test side that is nothing, and where a change may have no intent, no proof without one. */
export function askedOf(subject: Subject): Asked {
  const { workspace, evidence, intent } = subject;
  const hasSides = evidence.rules.get(TESTS_PROVIDER)?.testFiles !== undefined;
  const needOf = (name: string) => traitsOf(workspace.builtIns, { provider: TESTS_PROVIDER, name })?.experiment;
  const wanted = [...(subject.wanted.get(TESTS_PROVIDER) ?? [])].filter(
    (name) =>
      !needOf(name) ||
      (hasSides && (needOf(name) === 'base' || intent !== undefined || derivesIntent(workspace.policy))),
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

function isolatesFiles({ workspace, commands }: Materials, bySide: ReadonlyMap<string, string[]>): boolean {
  const tests = commands.tests.map((name) => commandNamed(workspace.policy, name));
  const settings = [...bySide.values()].flat().filter((path) => /config|workspace|(^|\/)package\.json$/.test(path));
  const sharesContext = (text: string) => /isolat(?!ed)|single(Fork|Thread)/.test(text);
  return (
    tests.every((command) => runnerOf(command)?.isolatesFiles && !sharesContext(JSON.stringify(command))) &&
    !settings.map(readerIn(workspace.root)).some(sharesContext)
  );
}

/** Reads all that experiments need to know of a change. `packageFolders` are those that its own run used. */
export async function questionOf(
  subject: Subject,
  materials: Materials,
  known: Pick<Question, 'touched' | 'hiddenTests' | 'risky'>,
  atOnce: number,
  packageFolders: readonly string[],
): Promise<Omit<Question, 'own'>> {
  const { workspace, source, evidence, intent, approvals, changed, changes = [] } = subject;
  const { git, sides, commands, large, isTestFile } = materials;
  const { maxProbes = 200, probeSeconds = 600 } = evidence.rules.get(TESTS_PROVIDER) ?? {};
  const textsOf = (some: readonly Change[], picks: (path: string) => boolean) =>
    changedTexts(
      git,
      some.filter(({ path }) => picks(path)),
    );
  const inline = sides.inline.map(({ path, newSource, now }) => diffOf(path, newSource, now));
  const installs = {
    read: (path: string) => readerIn('')(realPath(join(workspace.root, path))),
    entries: packageFolders.flatMap(namesIn),
  };
  const bySide = groupBy(source.files.paths, (path) => sideOf(path, isTestFile));
  const isolates = isolatesFiles(materials, bySide);
  const sharesStarts =
    isolates && commands.tests.every((name) => runnerOf(commandNamed(workspace.policy, name))?.inTurnArgs);
  const texts = new Map<string, string>();
  return {
    ...askedOf(subject),
    ...known,
    intent,
    approvals,
    sides,
    version: source.digest,
    code: changed.code,
    diffs: {
      source: changed.diffs,
      tests: [...diffsOf(await textsOf(sides.tests, isCode)), ...inline],
      settings: diffsOf(await textsOf(changes, holdsStrictness)),
    },
    reverts:
      digestsOf(changed.code).length > 0 || (intent && intent !== 'refactor')
        ? await revertedCommit(materials, changes)
        : undefined,
    unfetched: [...large].filter(([, stored]) => !statOf(stored)).map(([path]) => path),
    uninstalled: await unmetRequirements(
      await textsOf(changes, (path) => isDependencyFile(path) && sideOf(path, isTestFile) !== 'tests'),
      installs,
    ),
    changedManifest: changingDependencies(await textsOf(changes, (path) => isDependencyFile(path) && !isFixture(path))),
    promotedTests: await promotedTestsOf(materials),
    baseFiles: await baseFilesOf(materials),
    commandFolders: commands.tests.map((name) => commandNamed(workspace.policy, name).cwd),
    probing: { most: maxProbes, seconds: probeSeconds, atOnce, sharesStarts, shard: workspace.session.job?.shard },
    isolatesFiles: isolates,
    files: {
      source: bySide.get('source') ?? [],
      tests: bySide.get('tests') ?? [],
      read(path) {
        const text = texts.get(path) ?? readerIn(workspace.root)(path);
        texts.set(path, text);
        return text;
      },
    },
    heldBefore: await heldOnBranch(materials),
    flaky: new Set(),
    found: {},
  };
}
