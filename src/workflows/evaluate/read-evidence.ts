import { refuse } from '../../core/errors.js';
import { matcher } from '../../core/globs.js';
import type { Collection } from '../../evidence/collection.js';
import { expand, namedFiles } from '../../host/find-files.js';
import type { EvidenceArguments } from '../../policy/admission.js';
import { requireAdmitted } from '../../policy/admission.js';
import { commandNamed } from '../../policy/policy.js';
import type { EvidenceFacts } from '../../verdict/rules/evidence.js';
import type { FirstRead } from '../../verdict/rules/preregistration.js';
import type { RunFacts } from '../../verdict/rules/runs.js';
import type { Call } from '../../workspace/call.js';
import { logAccess } from '../../workspace/ledgers.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { EvidenceReader } from './evidence-reader.js';
import type { Execution } from './execute.js';
import type { EvaluationPlan } from './plan.js';

export interface EvidenceRead extends Pick<EvidenceFacts, 'absent' | 'named'> {
  collection: Collection;
  runs: RunFacts[];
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
): Promise<void> {
  const { workspace } = reader;
  for (const file of namedFiles(
    workspace,
    evidence.filter((pattern) => !isOutput(pattern)),
  ))
    if (!isOutput(file.path)) await reader.readFound(file);
  for (const file of namedFiles(workspace, baseline))
    requireAdmitted(reader.plan, await reader.readFile(file, 'baseline', 'workspace'), {
      kind: 'baseline',
      path: file.path,
    });
}

/** Reads what the commands wrote, then the policy's files, then the caller's, which may not add to what the policy fixes. */
export async function readEvidence(plan: EvaluationPlan, execution: Execution, call: Call): Promise<EvidenceRead> {
  const { workspace } = plan;
  const reader = new EvidenceReader(workspace, plan.evidence, plan.source, call);
  const { collection } = reader;
  const runs: RunFacts[] = [];
  for (const run of execution.runs) runs.push(await reader.readRun(run));
  // What these runs wrote has been read. Any other file at their outputs is left from before.
  const isOutput = matcher(
    runs.flatMap(({ name }) => commandNamed(workspace.policy, name).outputs ?? []),
    workspace,
  );
  const absent = await readPolicyFiles(reader, execution.runs, isOutput);
  await readCallerFiles(reader, plan.args, isOutput);

  const accesses: FirstRead[] = [];
  for (const { digest, role } of collection.files) {
    const access = await logAccess(workspace, digest);
    if (role === 'candidate') accesses.push(access);
  }
  const [ambiguity] = collection.ambiguities;
  if (ambiguity) refuse('evidence-ambiguous', ambiguity);

  const named = collection.files
    .filter(({ role, path, provider }) => role === 'baseline' && reader.namedFor(path).includes(provider))
    .map(({ path }) => path);
  return { collection, runs, absent, named, accesses };
}
