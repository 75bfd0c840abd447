import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ChangedText } from '../../change/renames.js';
import type { Change } from '../../core/files/change.js';
import { osPath } from '../../host/file-names.js';
import { ifPresent } from '../../host/files.js';
import type { Git } from '../../host/git/git.js';

const isBlob = (id: string | undefined): id is string => id !== undefined && !id.includes(':') && id !== 'special';

/** Each changed file as the base has it, and as the workspace does. */
export async function changedTexts(git: Git, changes: readonly Change[]): Promise<ChangedText[]> {
  const ids = changes.map(({ before }) => before).filter(isBlob);
  const blobs = new Map((await git.blobs(ids)).map((bytes, at) => [ids[at], bytes.toString()]));
  return changes.map((change) => ({
    ...change,
    old: blobs.get(change.before) ?? '',
    now: isBlob(change.after) ? (ifPresent(() => readFileSync(osPath(join(git.root, change.path)), 'utf8')) ?? '') : '',
  }));
}
