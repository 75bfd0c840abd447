import { appendFileSync, constants, mkdirSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { osPath } from '../../host/file-names.js';
import { namesIn, realPath, statOf } from '../../host/files.js';

/** The files of a scratch folder. No write follows a link, since a link may lead back into the workspace. */
export class ScratchTree {
  constructor(readonly root: string) {}

  /** Makes real folders of all that is above a path. */
  makeFoldersAbove(path: string): void {
    let folder = this.root;
    for (const name of path.split('/').slice(0, -1)) {
      folder = `${folder}/${name}`;
      if (statOf(folder)?.isDirectory()) continue;
      rmSync(osPath(folder), { force: true });
      mkdirSync(osPath(folder));
    }
  }

  #clear(path: string): string | Buffer {
    this.makeFoldersAbove(path);
    const target = osPath(`${this.root}/${path}`);
    rmSync(target, { recursive: true, force: true });
    return target;
  }

  has(path: string): boolean {
    return statOf(join(this.root, path)) !== undefined;
  }

  /** Whether a path is a regular file, reached through no link. */
  hasFile(path: string): boolean {
    const absolute = join(this.root, path);
    return statOf(absolute)?.isFile() === true && realPath(absolute) === absolute;
  }

  write(path: string, text: string): void {
    const mode = this.hasFile(path) ? statOf(join(this.root, path))?.mode : undefined;
    writeFileSync(this.#clear(path), text, { mode });
  }

  append(path: string, text: string): void {
    if (this.hasFile(path)) appendFileSync(osPath(join(this.root, path)), text);
  }

  link(path: string, target: string): void {
    symlinkSync(target, this.#clear(path), process.platform === 'win32' ? 'junction' : undefined);
  }

  /** Gives a link another target, if the path is one. */
  repoint(path: string, move: (target: string) => string): void {
    const absolute = join(this.root, path);
    if (statOf(absolute)?.isSymbolicLink()) this.link(path, move(readlinkSync(osPath(absolute))));
  }

  makeFolder(path: string): void {
    if (!this.has(path)) mkdirSync(this.#clear(path));
  }

  /** Copies a file with its mode, or a link as a link. */
  async copy(path: string, from: string): Promise<void> {
    const stats = statOf(from);
    if (stats?.isSymbolicLink()) this.link(path, readlinkSync(osPath(from)));
    else if (stats?.isFile()) await copyFile(osPath(from), this.#clear(path), constants.COPYFILE_FICLONE);
  }

  /** As git does, it also removes the folders that this leaves empty. */
  remove(path: string): void {
    if (!this.has(path)) return;
    this.#clear(path);
    const folder = posix.dirname(path);
    if (folder !== '.' && namesIn(join(this.root, folder)).length === 0) this.remove(folder);
  }
}
