import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmdirSync,
  type Stats,
  unlinkSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { refuse } from '../core/errors.js';
import { statOf } from './files.js';

const CLEANUP = { entries: 4_096, bytes: 16 * 1024 * 1024, depth: 32, milliseconds: 2_000 };
const identityOf = (stats: Stats | undefined) =>
  stats?.isDirectory() && `${stats.dev} ${stats.ino} ${stats.uid} ${stats.mode}`;

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Returns a check that the folder at this path is still the same one, with the same owner and mode. */
export function pinFolder(path: string): () => void {
  const identity = identityOf(statOf(path));
  return () => {
    if (identityOf(statOf(path)) !== identity)
      refuse(
        'cleanup-failed',
        'A private folder was moved, replaced or changed. Nothing was followed, and a private residue may remain.',
      );
  };
}

/**
 * An owner-only temporary folder. Node has no openat or unlinkat, so removal goes by path: it follows no link, checks
 * each folder's identity before every deletion, and stops if one has changed.
 */
export function privateFolder(): { path: string; requireIntact(): void; remove(): void } {
  const path = mkdtempSync(join(realpathSync(tmpdir()), 'gatewright-kit-'));
  const pins = [pinFolder(dirname(path)), pinFolder(path)];
  const check = (all: readonly (() => void)[]) => {
    for (const requireSame of all) requireSame();
  };
  function remove(): void {
    const deadline = Date.now() + CLEANUP.milliseconds;
    let entries = 0;
    let bytes = 0;
    const empty = (folder: string, above: readonly (() => void)[]) => {
      check(above);
      for (const name of readdirSync(folder)) {
        const child = join(folder, name);
        const stats = lstatSync(join(folder, name));
        bytes += stats.isFile() ? stats.size : 0;
        if (
          ++entries > CLEANUP.entries ||
          bytes > CLEANUP.bytes ||
          above.length > CLEANUP.depth + pins.length ||
          Date.now() > deadline
        ) {
          refuse(
            'cleanup-failed',
            'The gate left more in its workspace than the kit will remove. A private residue remains.',
          );
        }
        if (stats.isDirectory()) empty(child, [...above, pinFolder(child)]);
        check(above);
        (stats.isDirectory() ? rmdirSync : unlinkSync)(child);
      }
    };
    empty(path, pins);
    check(pins);
    rmdirSync(path);
  }
  return { path, requireIntact: () => check(pins), remove };
}
