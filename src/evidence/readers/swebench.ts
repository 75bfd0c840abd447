import { dig } from '../../core/json.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat, StreamFormat } from '../format.js';
import { evalsProvider, itemTables } from '../providers/evals.js';
import { asList, asNumber, compareWithHeader, type Reading } from '../reading.js';
import { malformed, type ResultFile } from '../result-file.js';
import { ERRORED, FAILED, PASSED } from '../tables/items.js';

const INSTANCE_ID = /^[\w.-]+?__([\w.-]+)-\d+$/;
const repositoryOf = (id: string) => INSTANCE_ID.exec(id)?.[1];

const isSwebench = (document: unknown): boolean => Array.isArray(dig(document, 'resolved_ids'));
const isInstanceList = (head: string): boolean => INSTANCE_ID.test(head.trimStart().split('\n', 1)[0]?.trim() ?? '');

function readSwebench(document: unknown, reading: Reading): Counts {
  const items = reading.table(itemTables);
  const ids = (list: string) =>
    new Set(
      asList(dig(document, `${list}_ids`)).map((id) =>
        typeof id === 'string' ? id : malformed(reading.name, `${list}_ids must hold text.`),
      ),
    );
  const resolved = ids('resolved');
  const errored = ids('error');
  const failed = new Set([...ids('unresolved'), ...ids('empty_patch')]);
  const stateOf = (id: string) => {
    if (failed.has(id)) return FAILED;
    return resolved.has(id) && !errored.has(id) ? PASSED : ERRORED;
  };
  for (const id of new Set([...ids('submitted'), ...resolved, ...failed, ...errored]))
    items.add({ id, slice: repositoryOf(id), state: stateOf(id) });
  const counts = items.fileCounts();
  compareWithHeader(reading, counts, {
    items: dig(document, 'submitted_instances'),
    passed: dig(document, 'resolved_instances'),
  });
  const absent = Math.max(
    ids('incomplete').size,
    (asNumber(dig(document, 'total_instances')) ?? 0) - (counts.items ?? 0),
  );
  if (absent > 0)
    reading.warn(
      `${reading.name}: ${absent} instances of the data set were not submitted. Unless another file has them, the verdict says nothing of those.`,
    );
  return counts;
}

/** A list of instance ids has no outcomes. As a baseline it says which instances a run must cover. */
async function readInstanceList(input: ResultFile, reading: Reading): Promise<Counts> {
  const items = reading.table(itemTables);
  await input.lines((line, number) => {
    const id = line.trim();
    if (id)
      items.add({
        id,
        slice: repositoryOf(id) ?? malformed(`${input.name} line ${number}`, 'not a SWE-bench instance id.'),
        state: ERRORED,
      });
  });
  reading.warn(`${input.name} lists instances without outcomes, so each counts as errored.`);
  return items.fileCounts();
}

export const swebench: DocumentFormat = {
  shape: 'document',
  name: 'swebench',
  provider: evalsProvider.id,
  recognises: isSwebench,
  read: readSwebench,
};

export const instanceList: StreamFormat = {
  shape: 'stream',
  name: 'swebench',
  provider: evalsProvider.id,
  recognises: isInstanceList,
  read: readInstanceList,
};
