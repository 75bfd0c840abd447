import { mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { crc32 } from 'node:zlib';
import { codeOf } from '../core/errors.js';
import { writeAtomically } from '../host/files.js';

// A cache may be lost, cut short or unwritable at any time, and then only costs time.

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
