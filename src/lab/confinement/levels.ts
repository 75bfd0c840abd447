import { join } from 'node:path';
import { makeFolder, statOf } from '../../host/files.js';
import { programOnPath } from '../../host/installation.js';
import { runProcess } from '../../host/processes/process.js';
import { inScratchFolder } from '../../host/scratch-folder.js';
import type { ConfinementLevel } from '../../policy/grants.js';
import { CONFINEMENT_LEVELS } from '../../policy/grants.js';
import { bubblewrap, bubblewrapAsRoot } from './bubblewrap.js';
import type { Bounds, Confinement } from './confinement.js';
import { landlock } from './landlock.js';
import { sandboxExec } from './sandbox-exec.js';

/** The strongest first. */
export const CONFINEMENTS: readonly Confinement[] = [bubblewrapAsRoot, bubblewrap, landlock, sandboxExec];

export const confined = ({ program, args }: Confinement, bounds: Bounds, argv: readonly string[]): string[] => [
  program,
  ...args(bounds),
  ...argv,
];

/** A command under it must be able to write inside its bounds, and must fail to outside them. */
export const passesSelfTest = (confinement: Confinement): Promise<boolean> =>
  inScratchFolder(async (folder) => {
    const inside = join(folder, 'inside');
    makeFolder(inside);
    const bounds = { writable: [inside], temporary: inside, needed: [folder], sockets: [], network: false };
    const argv = confined(confinement, bounds, ['/bin/sh', '-c', 'echo > inside/written; echo > written']);
    await runProcess({ argv, cwd: folder, env: {}, timeoutMs: 60_000 });
    return statOf(join(inside, 'written')) !== undefined && statOf(join(folder, 'written')) === undefined;
  });

async function firstThatWorks(most: ConfinementLevel): Promise<Confinement | undefined> {
  const allowed = CONFINEMENT_LEVELS.slice(CONFINEMENT_LEVELS.indexOf(most));
  for (const one of CONFINEMENTS.filter(({ level, isPossible }) => isPossible && allowed.includes(level))) {
    // A trial's own PATH leads into the change's files, so the program is found here, once.
    const program = programOnPath(one.program, ['/usr/bin']);
    if (program && (await passesSelfTest({ ...one, program }))) return { ...one, program };
  }
  return undefined;
}

const found = new Map<ConfinementLevel, Promise<Confinement | undefined>>();

/** The strongest confinement that works on this machine, and that is no stronger than `most`. */
export function strongestConfinement(most: ConfinementLevel = 'bubblewrap'): Promise<Confinement | undefined> {
  const confinement = found.get(most) ?? firstThatWorks(most);
  found.set(most, confinement);
  return confinement;
}
