import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { osPath } from '../file-names.js';
import { isFile } from '../files.js';
import type { GitConfig } from './config.js';
import { blobId, hashFile } from './content-id.js';
import type { Git } from './git.js';

// On its way into a commit git may convert a file. These are the conversions that need no outside program.

const MOST_CONVERTED_BYTES = 64 * 1024 * 1024;

interface Candidate {
  path: string;
  /** `converted` keeps the last result, after the conversion that it is for. */
  stats: { mode: number; size: number; converted?: string | undefined };
}

export interface Converted {
  ids: Map<string, string>;
  /** Files whose conversion needs a program of the user's, with its name. */
  filtered: Map<string, string>;
}

function conversionOf({ text, crlf, eol, ident, filter }: Record<string, string>, config: GitConfig): string {
  if (filter === 'lfs') return 'lfs';
  const asText = text ?? crlf;
  const endings = asText !== 'unset' && (asText !== undefined || eol !== undefined || config.autocrlf);
  return [endings && 'eol', ident === 'set' && 'ident'].filter(Boolean).join('+');
}

async function convertedId(git: Git, absolute: string, size: number, conversion: string): Promise<string> {
  if (conversion === 'lfs') {
    const oid = await hashFile(createHash('sha256'), absolute, size);
    return blobId(
      git.objectFormat,
      Buffer.from(`version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${size}\n`),
    );
  }
  let text = readFileSync(osPath(absolute), 'latin1');
  if (conversion.includes('eol') && !text.includes('\0')) text = text.replaceAll('\r\n', '\n');
  if (conversion.includes('ident')) text = text.replace(/\$Id: [0-9a-f]+ \$/g, () => '$Id$');
  return blobId(git.objectFormat, Buffer.from(text, 'latin1'));
}

/** The ids that files have once git has converted them, for those that it would convert. */
export async function convert(git: Git, files: readonly Candidate[]): Promise<Converted> {
  const result: Converted = { ids: new Map(), filtered: new Map() };
  const regular = files.filter(({ stats }) => isFile(stats));
  if (regular.length === 0) return result;
  const attributes = await git.attributes(regular.map(({ path }) => path));
  for (const { path, stats } of regular) {
    const given = attributes.get(path) ?? {};
    const conversion = conversionOf(given, git.config);
    const { filter = '', 'working-tree-encoding': encoding = 'unset' } = given;
    if (conversion !== 'lfs' && git.config.filters.includes(filter)) result.filtered.set(path, filter);
    else if (encoding !== 'unset') result.filtered.set(path, 'working-tree-encoding');
    if (conversion === '' || (conversion !== 'lfs' && stats.size > MOST_CONVERTED_BYTES)) continue;
    if (!stats.converted?.startsWith(`${conversion}:`))
      stats.converted = `${conversion}:${await convertedId(git, `${git.root}/${path}`, stats.size, conversion)}`;
    result.ids.set(path, stats.converted.slice(conversion.length + 1));
  }
  return result;
}
