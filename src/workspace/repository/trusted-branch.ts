import { shellWord } from '../../core/text.js';
import type { Git } from '../../host/git/git.js';
import { DEFAULT_BRANCHES } from '../../host/git/git.js';
import { POLICY_FILE } from '../../policy/policy.js';

// Which branch the policy is read from. Where that cannot be told, nothing is trusted.

export interface Branch {
  name: string;
  id: string;
}

/** Where there is no branch to trust, `toRun` is the command that settles it. */
export type Trusted = Branch | { name?: undefined; id?: undefined; toRun?: string };

export const AT_START = 'HEAD at start';

export interface TrustSource {
  trustedRef?: string | undefined;
  headAtStart: string | undefined;
}

export function remotesOf({ config, refs }: Git): string[] {
  const fetched = [...refs.defaults.keys()].flatMap((ref) => /^refs\/remotes\/(.+)\/[^/]+$/.exec(ref)?.[1] ?? []);
  return [...new Set([...config.remotes, ...fetched.filter((name) => !name.includes('/'))])];
}

const branchesIn = ({ refs }: Git, remote?: string): Branch[] =>
  DEFAULT_BRANCHES.flatMap((branch) => {
    const name = remote ? `${remote}/${branch}` : branch;
    const id = refs.defaults.get(`refs/${remote ? 'remotes' : 'heads'}/${name}`);
    return id ? { name, id } : [];
  });

async function withPolicy(git: Git, branches: readonly Branch[]): Promise<Branch[]> {
  const has = await Promise.all(branches.map(({ id }) => git.has(id, POLICY_FILE)));
  return branches.filter((_, at) => has[at]);
}

const areOne = (branches: readonly Trusted[]) => branches.every(({ id }) => id === branches[0]?.id);

export function fetchCommand(git: Git, remote: string, isKnown: boolean): string {
  const name = shellWord(remote);
  const fetch = `git fetch ${git.isShallow() ? '--unshallow ' : ''}${name}`;
  return isKnown ? fetch : `git remote set-branches ${name} '*' && ${fetch} && git remote set-head ${name} --auto`;
}

/** What a remote calls its default or, where the clone was not told, the one usual branch that has the policy. */
async function defaultOf(git: Git, remote: string): Promise<Trusted> {
  const usual = branchesIn(git, remote);
  const id = git.refs.defaults.get(`refs/remotes/${remote}/HEAD`);
  if (id) return usual.find((branch) => branch.id === id) ?? { name: `${remote}/HEAD`, id };
  const governed = areOne(usual) ? usual : await withPolicy(git, usual);
  if (!areOne(governed)) return { toRun: `git remote set-head ${shellWord(remote)} --auto` };
  return governed[0] ?? usual[0] ?? { toRun: fetchCommand(git, remote, false) };
}

/** The local default branch, but no later than where the agent started, since it can commit there too. */
async function localDefault(git: Git, start: string | undefined): Promise<Trusted> {
  if (!start) return {};
  const others = branchesIn(git);
  const [branch] = others.length === 1 && others[0]?.id === start ? others : await withPolicy(git, others);
  const isPastStart = branch && branch.id !== start && (await git.mergeBase(start, branch.id)) === start;
  return branch && !isPastStart ? branch : { name: AT_START, id: start };
}

export async function trustedBranchOf(git: Git, { trustedRef, headAtStart }: TrustSource): Promise<Trusted> {
  if (trustedRef) return { name: trustedRef, id: await git.trustedCommit(trustedRef) };
  const remotes = remotesOf(git);
  if (remotes.length === 0) return localDefault(git, headAtStart);
  // Anyone can push to their own fork.
  const upstream = remotes.includes('upstream') ? await defaultOf(git, 'upstream') : undefined;
  if (upstream && (remotes.length === 1 || !upstream.id || (await git.has(upstream.id, POLICY_FILE)))) return upstream;
  const local = branchesIn(git);
  const home = ['origin', ...local.map(({ name }) => git.config.remoteOf(name))].find(
    (name) => name && remotes.includes(name),
  );
  if (home) return defaultOf(git, home);
  // Such a remote may be one that work is deployed to, so it counts only where all the candidates agree.
  const defaults = await Promise.all(remotes.map((remote) => defaultOf(git, remote)));
  const [first = {}] = defaults;
  return areOne([...defaults, ...local.slice(0, 1)]) || (defaults.length === 1 && !first.id)
    ? first
    : { toRun: `git branch --set-upstream-to REMOTE/BRANCH ${local[0]?.name ?? 'main'}` };
}
