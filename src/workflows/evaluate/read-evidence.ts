import { asRefusal, GatewrightError, refuse } from '../../core/errors.js';
import { matcher } from '../../core/globs.js';
import type { Collection } from '../../evidence/collection.js';
import { observe } from '../../experiments/conductor.js';
import type { TrialResult } from '../../experiments/trial.js';
import { expand, namedFiles } from '../../host/find-files.js';
import { digestOf } from '../../integrity/digest.js';
import type { EvidenceArguments } from '../../policy/admission.js';
import { providersOwed, requireAdmitted } from '../../policy/admission.js';
import { commandNamed, outputsOf } from '../../policy/policy.js';
import { EXIT_FORMAT } from '../../verdict/evaluation.js';
import type { EvidenceFacts } from '../../verdict/rules/evidence.js';
import type { FirstRead } from '../../verdict/rules/preregistration.js';
import { logAccess } from '../../workspace/ledgers.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { providersOnBase } from '../experiment/subject.js';
import { type EvidenceReader, inChunks } from './evidence-reader.js';
import type { Execution } from './execute.js';
import type { EvaluationPlan } from './plan.js';
import type { RunRead } from './read-runs.js';
import { concludeRun } from './read-runs.js';

export interface EvidenceRead extends Pick<EvidenceFacts, 'absent' | 'named'> {
  collection: Collection;
  views: EvidenceReader['views'];
  runs: RunRead[];
  /** The first reading of each candidate file. */
  accesses: FirstRead[];
}

/** Reads the files and baselines that the policy names, and returns those that gave nothing. */
async function readPolicyFiles(
  reader: EvidenceReader,
  runs: readonly CommandRun[],
  isOutput: (path: string) => boolean,
): Promise<string[]> {
  const written = new Set(runs.flatMap(({ outputs }) => outputs.map(({ path }) => path)));
  const absent: string[] = [];
  for (const [provider, rule] of reader.plan.rules) {
    for (const pattern of rule.files ?? []) {
      const files = expand(reader.workspace, pattern);
      for (const file of files.filter(({ path }) => !isOutput(path))) await reader.readFound(file, provider);
      // A command that the caller picked must not drop the policy's files by leaving them unwritten.
      const dropped = rule.run ? [] : files.filter(({ path }) => isOutput(path) && !written.has(path));
      absent.push(...(reader.yields(provider, files) ? dropped.map(({ path }) => path) : [pattern]));
    }
    for (const pattern of rule.baseline ?? [])
      if ((await reader.readPinnedBaseline(provider, pattern)) === 0) absent.push(`${pattern} in the trusted commit`);
  }
  return absent;
}

async function readCallerFiles(
  reader: EvidenceReader,
  { evidence = [], baseline }: EvidenceArguments,
  isOutput: (path: string) => boolean,
  onBase: readonly string[],
): Promise<void> {
  const { workspace } = reader;
  for (const file of namedFiles(
    workspace,
    evidence.filter((pattern) => !isOutput(pattern)),
  ))
    if (!isOutput(file.path)) await reader.readFound(file);
  for (const file of namedFiles(workspace, baseline)) {
    const fed = await reader.readFile(file, 'baseline', 'workspace');
    requireAdmitted(reader.plan, fed, {
      kind: 'baseline',
      path: file.path,
      hasBaseRun: fed.some((id) => onBase.includes(id)),
    });
  }
}

/** What the commands wrote on the base, for the providers that have no pinned baseline. */
async function readBaseRun(
  reader: EvidenceReader,
  providers: readonly string[],
  base: TrialResult | undefined,
): Promise<void> {
  const { collection, plan, workspace } = reader;
  for (const { command, path, bytes } of base?.outputs ?? []) {
    const owed = providersOwed(plan, command).filter((id) => providers.includes(id));
    const input = {
      path,
      role: 'baseline',
      origin: 'base-run',
      intendedFor: owed[0],
      mayFeed: (id: string) => owed.includes(id),
    } as const;
    const file = await collection.read({ ...input, bytes: inChunks(async () => Buffer.from(bytes)) }).catch(asRefusal);
    // Two runs of one base differ in their timings, and an approval must hold for both.
    if (!(file instanceof GatewrightError)) file.digest = digestOf([workspace.base, path]);
  }
}

/** After what the commands wrote, reads the policy's files, then the caller's, which may not add to what the policy fixes. */
export async function readEvidence(plan: EvaluationPlan, execution: Execution): Promise<EvidenceRead> {
  const { workspace } = plan;
  const { reader, own, experimented } = execution;
  const { collection } = reader;
  const base = observe(experimented.answers, plan.approvals, plan.source.digest).base?.run;
  const runs = execution.runs.map((run) => concludeRun(reader, run, own, base));
  const onBase = providersOnBase(plan);
  await readBaseRun(reader, onBase, base);
  // What these runs wrote has been read. Any other file at their outputs is left from before.
  const isOutput = matcher(
    runs.flatMap(({ name }) => outputsOf(commandNamed(workspace.policy, name))),
    workspace,
  );
  const absent = await readPolicyFiles(reader, execution.runs, isOutput);
  await readCallerFiles(reader, plan.args, isOutput, onBase);

  const accesses: FirstRead[] = [];
  for (const { digest, role } of collection.files.filter(({ format }) => format !== EXIT_FORMAT)) {
    const access = await logAccess(workspace, digest);
    if (role === 'candidate') accesses.push(access);
  }
  const [ambiguity] = [collection, ...reader.views.values()].flatMap(({ ambiguities }) => ambiguities);
  if (ambiguity) refuse('evidence-ambiguous', ambiguity);

  const named = collection.files
    .filter(({ role, path, provider }) => role === 'baseline' && reader.namedFor(path).includes(provider))
    .map(({ path }) => path);
  return { collection, views: reader.views, runs, absent, named, accesses };
}
