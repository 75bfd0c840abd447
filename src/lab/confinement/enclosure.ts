import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { quoteSome } from '../../core/text.js';
import { looksSecret } from '../../evidence/secrets.js';
import type { Need } from '../../experiments/needs.js';
import { createFile, lookUp, makeFolder, realPath, statOf } from '../../host/files.js';
import { within } from '../../host/paths.js';
import type { ConfinementLevel } from '../../policy/grants.js';
import type { Materials } from '../materials.js';
import type { Scratch } from '../trees/assemble.js';
import type { Bounds, Confinement } from './confinement.js';
import { hostPathOf, isGrantable, needsFromHome, needsToConnect, needToWrite, refusedPathsIn } from './grants.js';
import { confined } from './levels.js';

/** The folders that some variables or arguments name. A folder of programs needs what lies beside it. */
const foldersNamedIn = (texts: readonly (string | undefined)[]) =>
  texts
    .flatMap((text) => text?.split(delimiter) ?? [])
    .filter((path) => isAbsolute(path) && lookUp(path)?.stats.isSocket() === false)
    .map((path) => (path.endsWith('/bin') ? dirname(path) : path));

/** What the trials of one change may reach, on this machine and under the policy's grants. */
export class Enclosure {
  readonly level: ConfinementLevel;
  readonly closesNetwork: boolean;
  /** Two trials have nothing in common that either can write to or connect to. */
  readonly isSealed: boolean;
  /** The variables that a risky trial does not get. */
  readonly secrets: string[];
  readonly #paths: string[];
  readonly #needed: string[];

  /** `linked` lists the folders that links in a tree lead into. */
  constructor(
    private readonly confinement: Confinement | undefined,
    private readonly materials: Materials,
    linked: readonly string[],
  ) {
    const { workspace, git, grants } = materials;
    const { paths = [], variables = [] } = grants;
    const { XDG_RUNTIME_DIR: _, TMPDIR: __, ...env } = workspace.session.commandEnvironment();
    this.level = confinement?.level ?? 'none';
    this.closesNetwork = confinement?.closesNetwork === true;
    this.isSealed = this.closesNetwork && !grants.network && paths.length === 0 && !grants.sockets?.length;
    this.secrets = Object.keys(env).filter((name) => looksSecret(name, env[name]) && !variables.includes(name));
    this.#paths = paths.filter((path) => isGrantable(hostPathOf(path), workspace));
    const refused = paths.filter((path) => !this.#paths.includes(path));
    if (refused.length > 0)
      workspace.warnings.push(
        `${quoteSome(refused)} is not granted, since that would open the home folder, the repository or the store to trials.`,
      );
    const inPolicy = Object.values(workspace.policy.commands ?? {}).flatMap(({ argv, env: own = {} }) =>
      [...argv, ...Object.values(own)].map(String),
    );
    const named = foldersNamedIn([...Object.values(env), ...inPolicy]);
    this.#needed = [git.top, git.commonFolder, ...linked, ...named, ...named.map((path) => realPath(path))];
  }

  /** What is granted below the real home lies at the same place in the trial's. Only what exists can be granted. */
  furnish({ folders: { home } }: Scratch): void {
    for (const path of this.#paths.map(hostPathOf).filter((one) => !statOf(one))) {
      if (/[^/]\.\w+$/.test(path)) createFile(path, '');
      else makeFolder(path);
    }
    for (const path of this.#paths.filter((one) => one.startsWith('~/')).sort()) {
      const link = join(home, path.slice(2)).replace(/\/$/, '');
      if (statOf(link) || realPath(link) !== link) continue;
      mkdirSync(dirname(link), { recursive: true });
      symlinkSync(hostPathOf(path), link, 'junction');
    }
  }

  #bounds({ folder, folders }: Scratch, slot: string): Bounds {
    const { sockets = [], network = false } = this.materials.grants;
    return {
      writable: [...this.#paths.map(hostPathOf), folder, realPath(slot)],
      temporary: folders.temporary,
      needed: this.#needed,
      sockets: sockets.map(hostPathOf).filter((path) => statOf(path)?.isSocket()),
      network,
    };
  }

  command(argv: string[], scratch: Scratch, slot: string): string[] {
    return this.confinement ? confined(this.confinement, this.#bounds(scratch, slot), argv) : argv;
  }

  /** What the texts of some failures show to have been denied: the real paths of refused writes, and the grants for all. */
  deniedIn(texts: readonly string[], scratch: Scratch, slot: string): { refused: string[]; needs: Need[] } {
    const fromHome = needsFromHome(texts, scratch.folders.home, this.materials.workspace);
    if (!this.confinement) return { refused: [], needs: fromHome };
    const { writable, network } = this.#bounds(scratch, slot);
    const refused = refusedPathsIn(texts, this.confinement, scratch.tree.root).filter((path) =>
      writable.every((folder) => within(folder, path) === undefined),
    );
    const connections = this.closesNetwork ? needsToConnect(texts) : [];
    const needs = [
      ...fromHome,
      ...refused.map((path) => needToWrite(path, this.materials.workspace)),
      ...connections.filter(({ kind }) => kind !== 'network' || !network),
    ];
    return { refused, needs };
  }
}
