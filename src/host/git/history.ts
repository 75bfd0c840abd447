import type { Change } from '../../core/files/change.js';

/** One commit of a branch, with how it differs from its first parent. */
export interface Step {
  id: string;
  parent: string;
  changes: Change[];
}

const KINDS: Record<string, string> = { '120000': 'link:', '160000': 'commit:' };
const idOf = (mode = '', id = '') => (/^0+$/.test(id) ? undefined : (KINDS[mode] ?? '') + id);

/** What git knows of the commits behind HEAD. */
export class History {
  /** `line` gives what a command prints, and `fields` its output with -z. */
  constructor(
    private readonly line: (args: readonly string[]) => Promise<string | undefined>,
    private readonly fields: (args: readonly string[], input: string) => Promise<string[]>,
  ) {}

  async committedAt(commit: string): Promise<Date> {
    return new Date(Number.parseInt((await this.line(['rev-list', '-1', '--timestamp', commit])) ?? '', 10) * 1000);
  }

  /** The subjects of the commits since `base`. */
  async subjectsSince(base: string): Promise<string[]> {
    const lines = (await this.line(['rev-list', '--format=>%s', '--no-merges', `${base}..HEAD`]))?.split('\n') ?? [];
    return lines.filter((line) => line.startsWith('>')).map((line) => line.slice(1));
  }

  lastBefore(time: Date): Promise<string | undefined> {
    return this.line(['rev-list', '-1', '--first-parent', `--before=${Math.floor(time.getTime() / 1000)}`, 'HEAD']);
  }

  /** The oldest commit of this branch that has a file. */
  async firstWith(path: string): Promise<string | undefined> {
    return (await this.line(['rev-list', '--first-parent', 'HEAD', '--', path]))?.split('\n').at(-1);
  }

  /** The last in order of the tags that point at a commit. */
  async tagAt(commit: string): Promise<string | undefined> {
    const tags = await this.line([
      'for-each-ref',
      '--points-at',
      commit,
      '--sort=v:refname',
      '--format=%(refname:strip=2)',
      'refs/tags',
    ]);
    return tags?.split('\n').at(-1);
  }

  /** The commits since `base` that HEAD descends from, newest first. */
  async commitsSince(base: string, most: number): Promise<string[]> {
    return (await this.line(['rev-list', `-${most}`, `${base}..HEAD`]))?.split('\n') ?? [];
  }

  /** The tags of releases before a commit, the nearest first. A tag such as `docs@1.2` counts only where none is a plain version. */
  async versionTagsBefore(commit: string): Promise<{ commit: string; name: string }[]> {
    const format = '--format=%(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end) %(refname:strip=2)';
    const listed = await this.line(['for-each-ref', '--merged', commit, '--sort=v:refname', format, 'refs/tags']);
    const all = [...(listed ?? '').matchAll(/^(\w+) ((.*?)\d+(?:\.\d+)+)$/gm)];
    const plain = all.filter(([, , , prefix = '']) => /^v?$/i.test(prefix));
    const tags = new Map((plain.length > 0 ? plain : all).map(([, id, name = '']) => [id, name]));
    tags.delete(commit);
    const commits = tags.size > 0 ? await this.line(['rev-list', '--date-order', commit]) : undefined;
    return (commits?.split('\n') ?? []).flatMap((id) => {
      const name = tags.get(id);
      return name === undefined ? [] : { commit: id, name };
    });
  }

  /** The commits of a branch that some arguments of rev-list choose, the oldest first. A root commit is none. */
  async #steps(chosen: readonly string[]): Promise<Step[]> {
    const listed = (await this.line(['rev-list', '--first-parent', '--parents', ...chosen])) ?? '';
    const steps = [...listed.matchAll(/^(\w+) (\w+)/gm)].map(
      ([, id = '', parent = '']): Step => ({ id, parent, changes: [] }),
    );
    const byId = new Map(steps.map((step) => [step.id, step]));
    const pairs = steps.map(({ id, parent }) => `${id} ${parent}\n`).join('');
    // A commit's id comes first. Each change is then ":MODE MODE ID ID STATUS" and a path.
    const fields = pairs
      ? await this.fields(['diff-tree', '--stdin', '-r', '-z', '--no-renames', '--relative'], pairs)
      : [];
    let step: Step | undefined;
    for (let at = 0; at < fields.length; at++) {
      const field = fields[at] ?? '';
      const [modeBefore, modeAfter, before, after] = field.slice(1).split(' ');
      if (!field.startsWith(':')) step = byId.get(field);
      else
        step?.changes.push({
          path: fields[++at] ?? '',
          before: idOf(modeBefore, before),
          after: idOf(modeAfter, after),
        });
    }
    return steps.reverse();
  }

  stepsBetween(since: string, until: string): Promise<Step[]> {
    return this.#steps([`${since}..${until}`]);
  }

  /** The last commit up to one that changed a file, with all that it changed. */
  async lastChangeOf(commit: string, path: string): Promise<Step | undefined> {
    const id = await this.line(['rev-list', '-1', '--first-parent', commit, '--', `:(literal)${path}`]);
    return id ? (await this.#steps(['-1', id]))[0] : undefined;
  }
}
