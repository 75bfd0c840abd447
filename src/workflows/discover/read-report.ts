import { refuse } from '../../core/errors.js';
import { dig, isObject, type JsonObject, own } from '../../core/json.js';
import { pageOf } from '../../core/page.js';
import { label } from '../../core/text.js';
import { PROVIDERS } from '../../evidence/providers/index.js';
import type { RecordKind, SignedRecord } from '../../integrity/signed-record.js';
import { bodyOf } from '../../integrity/signed-record.js';
import { CHANGED_FILES } from '../../verdict/details.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import { rowsOf } from '../../verdict/rows.js';
import type { Call } from '../../workspace/call.js';
import { LATEST, readRecord } from '../../workspace/records.js';
import { detailsOf } from '../../workspace/stored/details.js';
import { openWorkspace, type Workspace } from '../../workspace/workspace.js';

type Sections = Record<string, () => Promise<readonly unknown[]> | readonly unknown[]>;

/** For the other kinds, the path to each list in the record. The first is shown by default. */
const LISTS: Record<Exclude<RecordKind, 'evaluation'>, Record<string, string>> = {
  audit: { findings: 'findings', changes: 'changes' },
  'execution-package': { pending: 'pendingTasks', tasks: 'tasks', requirements: 'requirements' },
  qualification: { gates: 'report.gates', cases: 'manifest.evidence' },
  release: { blockers: 'blockers', components: 'components' },
  replay: { rows: 'report.rows' },
  approval: { grants: 'grants' },
};

function sectionsOf(workspace: Workspace, record: SignedRecord): Sections {
  const items = async () =>
    Object.entries(await detailsOf(workspace, record.digest))
      .filter(([about]) => about !== CHANGED_FILES)
      .flatMap(([about, items]) =>
        items.map(({ name, place, diff, text = diff?.join(' '), note }) => ({
          about,
          name: label(name, 400),
          at: place && label(place, 400),
          message: text && label(text, 2_000),
          note,
        })),
      );
  if (record.kind !== 'evaluation') {
    const lists = Object.fromEntries(
      Object.entries(LISTS[record.kind]).map(([name, path]) => [
        name,
        () => [dig(record.body, ...path.split('.')) ?? []].flat(),
      ]),
    );
    return record.kind === 'release' ? { ...lists, items } : lists;
  }
  const evaluation = bodyOf(record, 'evaluation', evaluationSchema);
  return {
    gates: () => rowsOf(evaluation, PROVIDERS),
    findings: () =>
      evaluation.findings.flatMap(({ grants, itemsDigest: _, itemsVersion: __, ...finding }) => [
        finding,
        ...(grants ?? []),
      ]),
    items,
    trials: () => evaluation.trials ?? [],
    evidence: () => evaluation.evidence,
  };
}

export async function readReport(
  args: { report?: unknown; section?: string | undefined; status?: string | undefined; offset?: number | undefined },
  { session }: Call,
) {
  const workspace = await openWorkspace(session);
  const record = await readRecord(workspace, args.report ?? LATEST, 'report');
  const sections = sectionsOf(workspace, record);
  const names = Object.keys(sections);
  const section = args.section ?? names[0] ?? '';
  const list =
    own(sections, section) ??
    refuse('arguments-invalid', `A record of kind ${record.kind} has the sections ${names.join(', ')}.`);
  const rows = (await list()).filter(
    (row) => args.status === undefined || (isObject(row) && row.status === args.status),
  );
  const { decision, actionAuthorization }: JsonObject = record.body;
  return {
    report: record.digest,
    kind: record.kind,
    branch: dig(record.body, 'change', 'branch') ?? undefined,
    decision,
    actionAuthorization,
    section,
    sections: names,
    ...pageOf(rows, args.offset),
  };
}
