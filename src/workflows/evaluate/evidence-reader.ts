import { refuse } from '../../core/errors.js';
import { PathMap } from '../../core/files/path-map.js';
import { matcher } from '../../core/globs.js';
import { LIMITS } from '../../core/limits.js';
import { quote } from '../../core/text.js';
import { Collection, type EvidenceInput } from '../../evidence/collection.js';
import { evalsProvider } from '../../evidence/providers/evals.js';
import { numbersProvider } from '../../evidence/providers/numbers.js';
import { expand } from '../../host/find-files.js';
import { commitTree } from '../../host/git/file-tree.js';
import { streamOf, type WorkspaceFile } from '../../host/paths.js';
import { splitMetric } from '../../packs/provider.js';
import type { EvidencePlan } from '../../policy/admission.js';
import { requireAdmitted, viewsOf } from '../../policy/admission.js';
import type { EvidenceFile } from '../../verdict/evaluation.js';
import { PLAIN_ROWS } from '../../verdict/evaluation.js';
import type { Call } from '../../workspace/call.js';
import { redactorFor } from '../../workspace/running/secrets.js';
import { pathMapperOf } from '../../workspace/scan/project-files.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Subject } from '../experiment/subject.js';

export async function* inChunks(read: () => Promise<Buffer>): AsyncGenerator<Uint8Array> {
  const bytes = await read();
  for (let at = 0; at < bytes.length; at += 65_536) yield bytes.subarray(at, at + 65_536);
}

/** Reads files into one collection, admitting only what the plan allows. */
export class EvidenceReader {
  readonly collection: Collection;
  /** The same eval files as each floor with its own columns reads them, by the floor's name. */
  readonly views: Map<string, Collection>;
  readonly workspace: Workspace;
  readonly plan: EvidencePlan;

  constructor(
    { workspace, evidence: plan, source, wanted }: Subject,
    readonly call: Call,
  ) {
    this.workspace = workspace;
    this.plan = plan;
    const options = {
      root: workspace.root,
      redactor: redactorFor(workspace),
      wanted: plan.providers,
      values: plan.rules.get(numbersProvider.id)?.values,
      bundleProviders: plan.providers.filter((id) => workspace.providers.has(id)),
      repositoryPath: pathMapperOf(workspace.root, source),
    };
    this.views = new Map(
      Object.entries(viewsOf(workspace.policy, workspace.builtIns, wanted)).map(([name, columns]) => [
        name,
        new Collection({ ...options, columns }),
      ]),
    );
    // A file with several scorers may have no reading but those of the named floors.
    const isReadPlainly = [...(wanted.get(evalsProvider.id) ?? [])].some((metric) => !splitMetric(metric).name);
    this.collection =
      (isReadPlainly ? undefined : [...this.views.values()][0]) ??
      new Collection({ ...options, columns: plan.columns });
  }

  /** Reads a file unless this side has read it already. Returns the providers that it fed: records may feed several. */
  async read({
    open,
    ...input
  }: Omit<EvidenceInput, 'bytes'> & { open(): AsyncIterable<Uint8Array> }): Promise<string[]> {
    const { files, rows: records } = this.collection;
    if (files.some(({ path, role }) => path === input.path && role === input.role)) return [];
    if (files.length >= LIMITS.evidenceFiles)
      refuse('too-large', `A call reads at most ${LIMITS.evidenceFiles} files.`);
    this.call.progress(`Reading ${input.path}`);
    const before = new Map([...records].map(([id, rows]) => [id, rows.length]));
    const { provider, digest } = await this.collection.read({ ...input, bytes: open() });
    for (const view of provider === evalsProvider.id ? this.views.values() : [])
      if (view !== this.collection && (await view.read({ ...input, bytes: open() })).digest !== digest)
        refuse('evidence-invalid', `${quote(input.path)} changed while it was read.`);
    return [provider, ...[...records].filter(([id, rows]) => rows.length !== before.get(id)).map(([id]) => id)];
  }

  readFile(
    file: WorkspaceFile,
    role: EvidenceInput['role'],
    origin: EvidenceInput['origin'],
    intendedFor?: string,
    mayFeed?: EvidenceInput['mayFeed'],
  ): Promise<string[]> {
    return this.read({
      path: file.path,
      role,
      origin,
      intendedFor,
      mayFeed,
      open: () => streamOf(file, this.call.signal),
    });
  }

  /** The providers whose `files` lead to a path, through links too. */
  namedFor(path: string): string[] {
    const leadsTo = (patterns: readonly string[]) =>
      matcher(patterns, this.workspace)(path) ||
      patterns.some((pattern) => expand(this.workspace, pattern).some((file) => file.path === path));
    return [...this.plan.rules].filter(([, { files }]) => files && leadsTo(files)).map(([provider]) => provider);
  }

  /** Reads a candidate file that no command of this call wrote. */
  async readFound(file: WorkspaceFile, intendedFor?: string): Promise<void> {
    const fed = (await this.readFile(file, 'candidate', 'workspace', intendedFor)).filter((id) => id !== intendedFor);
    if (fed.length > 0)
      requireAdmitted(this.plan, fed, { kind: 'file', path: file.path, namedFor: this.namedFor(file.path) });
  }

  /** Whether any of these files, read already, gave the provider something to judge. */
  yields(provider: string, files: readonly WorkspaceFile[]): boolean {
    const paths = new Set(files.map(({ path }) => path));
    const counted = this.workspace.builtIns.find(({ id }) => id === provider)?.resultCount ?? PLAIN_ROWS;
    const feeds = (file: EvidenceFile) =>
      file.provider === provider || (file.format === PLAIN_ROWS && this.collection.rows.has(provider));
    return this.collection.files.some(
      (file) => file.role === 'candidate' && paths.has(file.path) && feeds(file) && file.counts[counted] !== 0,
    );
  }

  async readPinnedBaseline(provider: string, pattern: string): Promise<number> {
    const {
      session: { git },
      trusted,
    } = this.workspace;
    if (!git || !trusted) {
      const files = expand(this.workspace, pattern);
      for (const file of files) await this.readFile(file, 'baseline', 'workspace', provider);
      return files.length;
    }
    const matches = matcher([pattern], this.workspace);
    const tree = await git.tree(trusted);
    const paths = tree.paths.filter(matches);
    const files = commitTree(git, new PathMap(paths, (at) => tree.get(paths[at] ?? '')))('');
    for (const { path, read } of files)
      await this.read({
        path,
        role: 'baseline',
        origin: 'trusted-commit',
        intendedFor: provider === numbersProvider.id ? provider : undefined,
        open: () => inChunks(() => read(LIMITS.streamedFileBytes)),
      });
    return files.length;
  }
}
