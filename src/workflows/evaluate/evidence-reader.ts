import { asRefusal, GatewrightError, refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { quote, quoteSome } from '../../core/text.js';
import { Collection, type EvidenceInput } from '../../evidence/collection.js';
import { repositoryPaths } from '../../evidence/tables/coverage.js';
import { commitTree } from '../../host/file-tree.js';
import { expand, matcher, streamOf, type WorkspaceFile } from '../../host/paths.js';
import type { EvidenceRule } from '../../policy/policy.js';
import type { EvidenceFile } from '../../verdict/evaluation.js';
import { type Finding, hold } from '../../verdict/finding.js';
import type { Call } from '../../workspace/call.js';
import { type CommandRun, describeRun, endOfOutput, overwrittenOutputs } from '../../workspace/commands.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import { type EvidencePlan, fixesCandidate, refuseFixed } from '../evidence-plan.js';

async function* inChunks(read: () => Promise<Buffer>): AsyncGenerator<Uint8Array> {
  const bytes = await read();
  for (let at = 0; at < bytes.length; at += 65_536) yield bytes.subarray(at, at + 65_536);
}

/** A scan with no findings is a result. A report with no tests, lines or items is not. */
const hasResults = ({ counts }: EvidenceFile) =>
  (counts.runs ?? counts.total ?? counts.linesFound ?? counts.items ?? counts.records) !== 0;

/** Reads files and command outputs into one collection, admitting only what the plan allows. */
export class EvidenceReader {
  readonly findings: Finding[] = [];
  readonly collection: Collection;

  constructor(
    readonly workspace: Workspace,
    readonly plan: EvidencePlan,
    source: SourceState,
    readonly call: Call,
  ) {
    let mapPath: ReturnType<typeof repositoryPaths> | undefined;
    this.collection = new Collection({
      columns: plan.columns,
      wanted: plan.providers,
      bundleProviders: plan.providers.filter((id) => workspace.providers.has(id)),
      repositoryPath: (path, roots, report) => {
        mapPath ??= repositoryPaths(source.files.keys(), workspace.root);
        return mapPath(path, roots, report);
      },
    });
  }

  /** Reads a file unless this side has read it already. Returns the providers that it fed: records may feed several. */
  async read(input: EvidenceInput): Promise<string[]> {
    const { files, records } = this.collection;
    if (files.some(({ path, role }) => path === input.path && role === input.role)) return [];
    if (files.length >= LIMITS.evidenceFiles)
      refuse('too-large', `A call reads at most ${LIMITS.evidenceFiles} files.`);
    this.call.progress(`Reading ${input.path}`);
    const before = new Map([...records].map(([id, rows]) => [id, rows.length]));
    const { provider } = await this.collection.read(input);
    return [provider, ...[...records].filter(([id, rows]) => rows.length !== before.get(id)).map(([id]) => id)];
  }

  readFile(
    file: WorkspaceFile,
    role: EvidenceInput['role'],
    origin: EvidenceInput['origin'],
    intendedFor?: string,
  ): Promise<string[]> {
    return this.read({ path: file.path, role, origin, intendedFor, bytes: streamOf(file, this.call.signal) });
  }

  ruleFor(provider: string | undefined): EvidenceRule | undefined {
    return this.plan.rules.find(([id]) => id === provider)?.[1];
  }

  /** A file may feed a provider whose evidence the policy fixes only if that provider's own rule names it. */
  requireAdmitted(fed: readonly string[], path: string, what = `the file ${quote(path)}`): void {
    for (const provider of fed) {
      const rule = this.ruleFor(provider);
      if (fixesCandidate(rule) && !this.isNamedFor(provider, path)) refuseFixed(provider, what);
    }
  }

  isNamedFor(provider: string, path: string): boolean {
    const patterns = this.ruleFor(provider)?.files ?? [];
    // A pattern may lead to its file through a link.
    return (
      matcher(patterns)(path) ||
      patterns.some((pattern) => expand(this.workspace.root, pattern).some((file) => file.path === path))
    );
  }

  /** Whether any of these files, read already, gave the provider something to judge. */
  yields(provider: string, files: readonly WorkspaceFile[]): boolean {
    const paths = new Set(files.map(({ path }) => path));
    return this.collection.files.some(
      (file) =>
        file.role === 'candidate' &&
        paths.has(file.path) &&
        hasResults(file) &&
        (file.provider === provider || (file.format === 'records' && this.collection.records.has(provider))),
    );
  }

  async readRun(run: CommandRun): Promise<void> {
    const { root, warnings } = this.workspace;
    const owed = this.plan.rules.filter(([, rule]) => rule.run?.includes(run.name)).map(([provider]) => provider);
    const overwritten = overwrittenOutputs(run);
    if (overwritten.length > 0)
      this.findings.push(
        hold(
          'output-overwritten',
          `What the command "${run.name}" wrote to ${quoteSome(overwritten.map(({ path }) => path))} was changed before it could be read.`,
          'Do not run two commands that write the same file in one call. A person can give each its own output.',
        ),
      );
    let unreadable = '';
    for (const file of run.outputs.filter((output) => !overwritten.includes(output))) {
      const fed = await this.readFile(file, 'candidate', 'command', owed.length === 1 ? owed[0] : undefined).catch(
        asRefusal,
      );
      if (!(fed instanceof GatewrightError)) {
        if (owed.length === 0) this.requireAdmitted(fed, file.path, `the command ${quote(run.name)}`);
      } else if (fed.code === 'format-unknown')
        warnings.push(
          `${quote(file.path)} is an output of "${run.name}" but not a result file, so it was passed over.`,
        );
      else if (run.ok) throw fed;
      else unreadable = ` ${fed.message}`;
    }
    if (overwritten.length > 0) return;
    const yielded = this.collection.files.some(({ path }) => run.outputs.some((file) => file.path === path));
    const lacking = [
      ...run.unwritten.map(quote),
      ...owed.filter((provider) => !this.yields(provider, run.outputs)).map((provider) => `results for ${provider}`),
    ];
    const output = () => endOfOutput(run, root);
    if (lacking.length > 0)
      this.findings.push(
        hold(
          'command-no-results',
          `${describeRun(run)} and did not write ${lacking[0]}.${unreadable} ${output()}`,
          'Fix the command or what it runs. An output left from before is never used.',
        ),
      );
    else if (!run.ok) {
      const detail = yielded ? '' : `${unreadable} ${output()}`;
      this.findings.push(
        hold(
          'command-failed',
          `${describeRun(run)}, which the policy does not accept.${detail}`,
          'Fix what failed. If that exit is normal for the tool, a person adds it to okExitCodes.',
        ),
      );
    }
  }

  async readPinnedBaseline(provider: string, pattern: string): Promise<number> {
    const {
      session: { git },
      trusted,
      root,
    } = this.workspace;
    if (!git || !trusted) {
      const files = expand(root, pattern);
      for (const file of files) await this.readFile(file, 'baseline', 'workspace', provider);
      return files.length;
    }
    const matches = matcher([pattern]);
    const files = commitTree(git, new Map([...(await git.tree(trusted))].filter(([path]) => matches(path))))('');
    for (const { path, read } of files)
      await this.read({
        path,
        role: 'baseline',
        origin: 'trusted-commit',
        bytes: inChunks(() => read(LIMITS.streamedFileBytes)),
      });
    return files.length;
  }
}
