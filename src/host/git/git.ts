import { createHash, type Hash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { asRefusal, refuse } from '../../core/errors.js';
import { PathMap } from '../../core/files/path-map.js';
import { quote } from '../../core/text.js';
import { namesFrom, osPath } from '../file-names.js';
import { isSettled, realPath, stampOf, statOf } from '../files.js';
import type { GitConfig } from './config.js';
import { parseConfig } from './config.js';
import { History } from './history.js';
import { gitEnvironment, invokeGit } from './invoke.js';

export interface TreeEntry {
  mode: string;
  id: string;
}
export type Tree = PathMap<TreeEntry>;

export const LINK_MODE = '120000';
export const SUBMODULE_MODE = '160000';

/** What a default branch is usually called. */
export const DEFAULT_BRANCHES = ['main', 'master', 'develop', 'trunk'];

export const PARTIAL_CLONE = 'A partial clone needs `git fetch --refetch --no-filter` first.';
const CONFIG_MS = 5_000;

const fields = (output: Buffer) => namesFrom(output).split('\0').slice(0, -1);

const pathOfLine = (line: string) => line.slice(line.indexOf('\t') + 1);

export interface Refs {
  head: string | undefined;
  /** By full name, the refs that may be a default branch, local or remote. */
  defaults: ReadonlyMap<string, string>;
}

export interface Listing {
  index: Tree;
  untracked: string[];
  /** Entries that a sparse checkout may leave off the disk. */
  skipped: ReadonlySet<string>;
}

/** The one door to git. Paths are relative to the folder that it was opened on. */
export class Git {
  readonly #environment = gitEnvironment();
  readonly #trees = new Map<string, Promise<Tree>>();
  readonly #mergeBases = new Map<string, string | undefined>();
  readonly history = new History(
    (args) => this.#line(args),
    async (args, input) => fields(await this.#read(args, input)),
  );
  #configRead = { stamp: '', at: 0 };
  objectFormat = 'sha1';
  /** The folder's path within its work tree: empty, or ending in a slash. */
  prefix = '';
  /** The folder with this work tree's own state, and the one that it shares with linked work trees. */
  ownFolder = '';
  commonFolder = '';
  /** As of the last `refresh`. */
  config: GitConfig = parseConfig('');
  refs: Refs = { head: undefined, defaults: new Map() };

  private constructor(readonly root: string) {}

  /** Undefined outside a repository. A repository that git will not read is refused, since its policy would go unseen. */
  static async open(root: string): Promise<Git | undefined> {
    const git = new Git(root);
    const [result, refreshed] = await Promise.all([
      git.#run([
        'rev-parse',
        '--is-inside-work-tree',
        '--show-object-format',
        '--show-prefix',
        '--path-format=absolute',
        '--git-dir',
        '--git-common-dir',
      ]),
      git.refresh().catch(asRefusal),
    ]);
    const [inside, objectFormat, prefix, ownFolder, commonFolder] = result.stdout.toString().split('\n');
    if (result.exitCode === 0 && inside === 'true' && !refreshed)
      return Object.assign(git, { objectFormat, prefix, ownFolder, commonFolder });
    const absent = result.ending === 'not-started' || result.stderr.includes('not a git repository');
    if (absent && !existsSync(join(root, '.git'))) return undefined;
    return refuse(
      'git-failed',
      'git cannot read this repository. Check that git is installed and that `git status` works here (see safe.directory).',
    );
  }

  /** Reads HEAD, the remote's default branch and the settings again. */
  async refresh(): Promise<undefined> {
    const [refs] = await Promise.all([this.#refs(), this.#refreshConfig()]);
    this.refs = refs;
  }

  /** The repository's own settings are read again as soon as they change, and the user's every few seconds. */
  async #refreshConfig(): Promise<void> {
    const now = Date.now();
    const files = this.ownFolder
      ? [join(this.commonFolder, 'config'), join(this.ownFolder, 'config.worktree')].map(statOf)
      : [];
    const stamp = files.map((stats) => stats && (isSettled(stats, now) ? stampOf(stats) : now)).join();
    if (stamp === this.#configRead.stamp && now - this.#configRead.at < CONFIG_MS) return;
    this.config = parseConfig((await this.#read(['config', '-z', '--list'])).toString());
    this.#configRead = { stamp, at: now };
  }

  /** Undefined on a detached HEAD. */
  async branch(): Promise<string | undefined> {
    const named = /^ref: refs\/heads\/(.+)/.exec(readFileSync(join(this.ownFolder, 'HEAD'), 'utf8'))?.[1];
    // A repository in the reftable format keeps only a placeholder in that file.
    return named === '.invalid' ? this.#line(['symbolic-ref', '--quiet', '--short', 'HEAD']) : named;
  }

  isShallow(): boolean {
    return existsSync(join(this.commonFolder, 'shallow'));
  }

  /** The top folder of each work tree of the repository. */
  async worktrees(): Promise<string[]> {
    if (!existsSync(join(this.commonFolder, 'worktrees'))) return [this.top];
    const entries = (await this.#read(['worktree', 'list', '--porcelain'])).toString().split('\n\n');
    return entries
      .filter((entry) => !/^(bare|prunable)/m.test(entry))
      .flatMap((entry) => /^worktree (.+)/.exec(entry)?.[1] ?? [])
      .map((top) => realPath(top));
  }

  /** What git ignores. A folder that is ignored whole is one entry, which ends in a slash. */
  async ignored(): Promise<string[]> {
    return fields(await this.#read(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']));
  }

  /** The entries of one file of settings, each as its key, a line break and its value. */
  async settingsIn(file: string): Promise<string[]> {
    return fields(await this.#read(['config', '-z', '--list', '--no-includes', '--file', file]));
  }

  /** Each tag as its id, a space and its full name. */
  tags(): Promise<Buffer> {
    return this.#read(['show-ref', '--tags'], undefined, [0, 1]);
  }

  /** The files that HEAD's last few positions had and HEAD lacks, if it has moved since `time`. */
  async removedSince(time: number): Promise<string[]> {
    const { head } = this.refs;
    const log = statOf(join(this.ownFolder, 'logs/HEAD'));
    if (!head || (log && log.mtimeMs < time)) return [];
    const earlier = (await this.#read(['rev-list', '--walk-reflogs', '-20', 'HEAD'], undefined, [0, 128]))
      .toString()
      .split('\n');
    const pairs = [...new Set(earlier)].filter((id) => id && id !== head).map((id) => `${head} ${id}\n`);
    const flags = [
      '--stdin',
      '-r',
      '-z',
      '--name-only',
      '--no-commit-id',
      '--no-renames',
      '--relative',
      '--diff-filter=D',
    ];
    return pairs.length > 0 ? fields(await this.#read(['diff-tree', ...flags], pairs.join(''))) : [];
  }

  #run(args: readonly string[], input?: string | Buffer) {
    return invokeGit(args, { cwd: this.root, env: this.#environment, input });
  }

  async #read(args: readonly string[], input?: string | Buffer, okExits = [0]): Promise<Buffer> {
    const { exitCode, stdout } = await this.#run(args, input);
    return okExits.includes(exitCode ?? -1)
      ? stdout
      : refuse('git-failed', `\`git ${args[0]}\` failed. Check the repository with \`git status\`. ${PARTIAL_CLONE}`);
  }

  async #line(args: readonly string[]): Promise<string | undefined> {
    return (await this.#read(args, undefined, [0, 1])).toString().trim() || undefined;
  }

  commit(revision: string): Promise<string | undefined> {
    return this.#line(['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`]);
  }

  /** git prefers a tag or a local branch to a remote one of the same name, so anyone who can push a tag could pick the policy. */
  async trustedCommit(revision: string): Promise<string> {
    const { exitCode, stdout, stderr } = await this.#run([
      ...['-c', 'core.warnAmbiguousRefs=true'],
      ...['rev-parse', '--verify', '--end-of-options', `${revision}^{commit}`],
    ]);
    const flag = `--trusted-ref ${quote(revision)}`;
    if (exitCode !== 0) refuse('trusted-ref-invalid', `${flag} names no commit. Fetch it first.`);
    if (stderr.includes(`refname '`) && !/^[0-9a-f]{40,}$/.test(revision))
      refuse(
        'trusted-ref-invalid',
        `${flag} names more than one ref. Give it in full, as in refs/remotes/origin/main.`,
      );
    return stdout.toString().trim();
  }

  async #refs(): Promise<Refs> {
    const lines = (await this.#line(['show-ref', '--head', 'HEAD', ...DEFAULT_BRANCHES]))?.split('\n') ?? [];
    const defaults = new Map(
      lines.map((line) => [line.slice(line.indexOf(' ') + 1), line.slice(0, line.indexOf(' '))]),
    );
    return { head: defaults.get('HEAD'), defaults };
  }

  /** Whether a commit has a file. It needs none of the commit's blobs. */
  async has(commit: string, path: string): Promise<boolean> {
    return (await this.#read(['ls-tree', '--name-only', commit, '--', path])).length > 0;
  }

  /** Each place where a text file of a commit has one of some texts. */
  async search(commit: string, texts: readonly string[]): Promise<{ path: string; text: string }[]> {
    const flags = [
      '-F',
      '-I',
      '-o',
      '-z',
      '--no-color',
      '--no-line-number',
      '--no-column',
      '--no-full-name',
      '-f',
      '-',
    ];
    const found = namesFrom(await this.#read(['grep', ...flags, commit], texts.join('\n'), [0, 1]));
    return [...found.matchAll(/:([^\0]+)\0(.*)\n/g)].map(([, path = '', text = '']) => ({ path, text }));
  }

  async mergeBase(a: string, b: string): Promise<string | undefined> {
    if (a === b) return a;
    const base =
      this.#mergeBases.get(a + b) ?? (await this.#read(['merge-base', a, b], undefined, [0, 1, 128])).toString().trim();
    this.#mergeBases.set(a + b, base || undefined);
    return base || undefined;
  }

  rootCommit(commit: string): Promise<string | undefined> {
    return this.#line(['rev-list', '--first-parent', '--max-parents=0', commit]);
  }

  async tree(commit: string | undefined): Promise<Tree> {
    if (commit === undefined) return new PathMap();
    if (this.#trees.size >= 4 && !this.#trees.has(commit)) this.#trees.clear();
    const tree = this.#trees.get(commit) ?? this.#listTree(commit);
    this.#trees.set(commit, tree);
    return tree.catch((error: unknown) => {
      this.#trees.delete(commit);
      throw error;
    });
  }

  async #listTree(commit: string): Promise<Tree> {
    // Each line is "MODE TYPE ID", a tab and the path.
    const lines = fields(await this.#read(['ls-tree', '-r', '-z', commit]));
    return PathMap.from(lines.map(pathOfLine), (at) => {
      const line = lines[at] ?? '';
      const end = line.indexOf('\t');
      return { mode: line.slice(0, 6), id: line.slice(end - this.#idLength, end) };
    });
  }

  /** The index and, if asked, the files that are neither in it nor ignored. */
  async files(untrackedToo: boolean): Promise<Listing> {
    const flags = ['-z', '-t', '--stage', ...(untrackedToo ? ['--others', '--exclude-standard'] : [])];
    // A line is "? PATH", or "TAG MODE ID STAGE", a tab and the path.
    const lines = fields(await this.#read(['ls-files', ...flags]));
    const entries = lines.filter((line) => line[0] !== '?');
    const index = PathMap.from(entries.map(pathOfLine), (at) => {
      const line = entries[at] ?? '';
      return { mode: line.slice(2, 8), id: line.slice(9, 9 + this.#idLength) };
    });
    return {
      index,
      untracked: lines.filter((line) => line[0] === '?').map((line) => line.slice(2).replace(/\/$/, '')),
      skipped: new Set(entries.filter((line) => line[0] === 'S').map(pathOfLine)),
    };
  }

  /** The top folder of this work tree. */
  get top(): string {
    return resolve(this.root, this.prefix.replace(/[^/]+/g, '..'));
  }

  get #idLength(): number {
    return this.objectFormat === 'sha256' ? 64 : 40;
  }

  /** The size and modification second that the index has for each file, by which `git status` calls one clean unread. */
  async indexStamps(): Promise<Map<string, string>> {
    const listing = namesFrom(await this.#read(['ls-files', '-z', '--debug']));
    const entries = listing.matchAll(/([^\0]+)\0 {2}ctime.*\n {2}mtime: (\d+).*\n.*\n.*\n {2}size: (\d+).*\n/g);
    return new Map([...entries].map(([, path = '', seconds, size]) => [path, `${size} ${seconds}`]));
  }

  async blobs(ids: readonly string[]): Promise<Buffer[]> {
    const output = ids.length > 0 ? await this.#read(['cat-file', '--batch'], `${ids.join('\n')}\n`) : Buffer.alloc(0);
    let at = 0;
    return ids.map((id) => {
      const start = output.indexOf(10, at) + 1;
      const size = Number(output.toString('latin1', at, start - 1).split(' ')[2]);
      if (Number.isNaN(size)) refuse('git-failed', `The object ${quote(id)} is not in this clone. ${PARTIAL_CLONE}`);
      at = start + size + 1;
      return output.subarray(start, start + size);
    });
  }

  /** For each path, the attributes that are set, unset or given a value. */
  async attributes(paths: readonly string[]): Promise<Map<string, Record<string, string>>> {
    const values = fields(await this.#read(['check-attr', '-z', '--stdin', '--all'], osPath(paths.join('\0'))));
    const found = new Map<string, Record<string, string>>();
    for (let at = 0; at < values.length; at += 3) {
      const [path = '', name = '', value = ''] = values.slice(at, at + 3);
      found.set(path, { ...found.get(path), [name]: value });
    }
    return found;
  }
}

export const blobHash = (format: string, size: number): Hash => createHash(format).update(`blob ${size}\0`);
