import { refuse } from '../../core/errors.js';
import { quote, quoteSome } from '../../core/text.js';
import { expand, matcher, namedFiles } from '../../host/paths.js';
import { commandNamed } from '../../policy/policy.js';
import type { EvidenceFile } from '../../verdict/evaluation.js';
import { hold } from '../../verdict/finding.js';
import type { Call } from '../../workspace/call.js';
import type { CommandRun } from '../../workspace/commands.js';
import { logAccess } from '../../workspace/ledgers.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import { type EvidenceArguments, type EvidencePlan, refuseFixed } from '../evidence-plan.js';
import { EvidenceReader } from './evidence-reader.js';

/** Reads the policy's evidence first, then the caller's, which may not add to what the policy fixes. */
export async function gatherEvidence(
  workspace: Workspace,
  plan: EvidencePlan,
  args: EvidenceArguments,
  found: { source: SourceState; runs: readonly CommandRun[] },
  call: Call,
) {
  const { root, policy } = workspace;
  const reader = new EvidenceReader(workspace, plan, found.source, call);
  const { collection, findings } = reader;
  for (const run of found.runs) await reader.readRun(run);
  // What these runs wrote has been read. Any other file at their outputs is left from before.
  const isOutput = matcher(found.runs.flatMap(({ name }) => commandNamed(policy, name).outputs ?? []));
  const written = new Set(found.runs.flatMap(({ outputs }) => outputs.map(({ path }) => path)));
  const absent: string[] = [];
  for (const [provider, rule] of plan.rules) {
    for (const pattern of rule.files ?? []) {
      const files = expand(root, pattern);
      for (const file of files.filter(({ path }) => !isOutput(path))) {
        const fed = await reader.readFile(file, 'candidate', 'workspace', provider);
        reader.requireAdmitted(
          fed.filter((id) => id !== provider),
          file.path,
        );
      }
      // A command that the caller picked must not drop the policy's files by leaving them unwritten.
      const dropped = rule.run ? [] : files.filter(({ path }) => isOutput(path) && !written.has(path));
      absent.push(...(reader.yields(provider, files) ? dropped.map(({ path }) => path) : [pattern]));
    }
    for (const pattern of rule.baseline ?? [])
      if ((await reader.readPinnedBaseline(provider, pattern)) === 0) absent.push(`${pattern} in the trusted commit`);
  }
  if (absent.length > 0)
    findings.push(
      hold(
        'evidence-absent',
        `The policy names ${quoteSome(absent)}, which is missing, left from an earlier run, or has no results of the kind that it is named for.`,
        'Produce the file, then evaluate.',
      ),
    );

  for (const file of namedFiles(
    root,
    args.evidence?.filter((pattern) => !isOutput(pattern)),
  )) {
    if (!isOutput(file.path)) reader.requireAdmitted(await reader.readFile(file, 'candidate', 'workspace'), file.path);
  }
  for (const file of namedFiles(root, args.baseline)) {
    const [provider] = await reader.readFile(file, 'baseline', 'workspace');
    if (provider && reader.ruleFor(provider)?.baseline) refuseFixed(provider, `the baseline ${quote(file.path)}`);
  }
  const accesses = [];
  for (const { digest, role } of collection.files) {
    const access = await logAccess(workspace, digest);
    if (role === 'candidate') accesses.push(access);
  }
  const [ambiguity] = collection.ambiguities;
  if (ambiguity) refuse('evidence-ambiguous', ambiguity);
  // A pinned file is its own candidate only once a run or an edit has renewed it, or where the policy says so.
  const isSame = (baseline: EvidenceFile, { path, origin, digest, provider }: EvidenceFile) =>
    path === baseline.path &&
    (baseline.origin === 'workspace' ||
      (origin === 'workspace' && digest === baseline.digest && !reader.isNamedFor(provider, path)));
  const itself = collection.files.find(
    (file) =>
      file.role === 'baseline' && collection.files.some((other) => other.role === 'candidate' && isSame(file, other)),
  );
  if (itself)
    findings.push(
      hold(
        'baseline-is-candidate',
        `${quote(itself.path)} is both the candidate and the baseline.`,
        'Give new results as the evidence, and those from before the change as the baseline.',
      ),
    );
  if (collection.partial.length > 0)
    findings.push(
      hold(
        'partial-run',
        `A run is incomplete. ${collection.partial.slice(0, 3).join('; ')}.`,
        'Run it to the end, with per-item results.',
      ),
    );
  return { collection, findings, accesses };
}
