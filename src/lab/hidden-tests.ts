import { join } from 'node:path';
import { wrongExpectations } from '../experiments/live-checks.js';
import type { Edit } from '../experiments/trial.js';
import { realPath, stampOf, statOf, walk } from '../host/files.js';
import { digestOf } from '../integrity/digest.js';
import { changeScope } from '../workspace/ledgers.js';
import { readerIn } from '../workspace/scan/project-files.js';
import { isDependencyFolder } from '../workspace/scan/protected-paths.js';
import type { SourceState } from '../workspace/scan/source-state.js';
import type { Workspace } from '../workspace/workspace.js';
import type { ScratchTree } from './trees/tree.js';

/** The operator's folder of tests, as one change is tried against it. */
export class HiddenTests {
  readonly #paths: string[] = [];
  /** Which attempt at them this change is, or 0 until they have been used. */
  attempt = 0;

  constructor(
    private readonly folder: string,
    private readonly workspace: Workspace,
    private readonly source: SourceState,
  ) {
    walk(folder, '', (path) => this.#paths.push(path), {
      enter: (path, name) => name !== '.git' && !isDependencyFolder(join(folder, path), name),
    });
  }

  #fileOf(path: string): string {
    return realPath(join(this.folder, path));
  }

  /** All that an experiment may know of them. */
  outline(): { digest: string; replaced: string[] } {
    const stamps = this.#paths.map((path) => [path, ...[statOf(this.#fileOf(path)) ?? []].flat().map(stampOf)]);
    return { digest: digestOf(stamps), replaced: this.#paths.filter((path) => this.source.files.has(path)) };
  }

  /** Gives the edits that are still to be made, for `wrong`. */
  async layOver(tree: ScratchTree, wrong?: { only: readonly string[] | null }): Promise<Edit[]> {
    // The attempt counts from now, whether or not the caller waits for it.
    this.attempt ||= await this.workspace.store.reserve(`hidden ${changeScope(this.workspace)}`, this.source.digest);
    for (const path of this.#paths) await tree.copy(path, this.#fileOf(path));
    return wrong ? wrongExpectations({ paths: this.#paths, read: readerIn(tree.root) }, wrong.only ?? undefined) : [];
  }
}
