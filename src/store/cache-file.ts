import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { crc32 } from 'node:zlib';
import { codeOf } from '../core/errors.js';
import { namesIn, statOf, writeAtomically } from '../host/files.js';

// A cache may be lost, cut short or unwritable at any time, and then only costs time.

/** Each is a folder of the cache, whose entries are named by a digest. An entry of `slots` is a folder. */
const KINDS = ['asked', 'bases', 'files', 'slots', 'trials'] as const;
export type CacheKind = (typeof KINDS)[number];

/** The file that shows a folder of slots to be ours, and when it was last used. */
export const SLOTS_MARK = 'gatewright-slots';

const CHECK_BYTES = 4;
const checkOf = (body: Uint8Array, version: string) => Buffer.from(Uint32Array.of(crc32(body, crc32(version))).buffer);

/** What `writeCache` wrote under the same `version`, if it is whole. */
export function readCache<T>(file: string, version: string): T | undefined {
  try {
    const bytes = readFileSync(file);
    const body = bytes.subarray(CHECK_BYTES);
    return checkOf(body, version).equals(bytes.subarray(0, CHECK_BYTES)) ? deserialize(body) : undefined;
  } catch {
    return undefined;
  }
}

export function writeCache(file: string, version: string, value: unknown): void {
  const body = serialize(value);
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeAtomically(file, Buffer.concat([checkOf(body, version), body]), 0o600);
  } catch (error) {
    if (!codeOf(error)) throw error;
  }
}

/** V8 begins what it serializes with this byte. */
const VERSION_TAG = 0xff;

/** The entries that we wrote, and last before a time. The folder is the user's choice, and may hold files of theirs. */
export function cacheEntriesBefore(folder: string, time: number): string[] {
  return KINDS.flatMap((kind) =>
    namesIn(join(folder, kind))
      .filter((name) => /^[0-9a-f]{64}$/.test(name))
      .map((name) => join(folder, kind, name))
      .filter((entry) => {
        const stats = statOf(kind === 'slots' ? join(entry, SLOTS_MARK) : entry);
        if (!stats?.isFile() || stats.mtimeMs >= time) return false;
        return kind === 'slots' || readFileSync(entry)[CHECK_BYTES] === VERSION_TAG;
      }),
  );
}
