import type { ConfinementLevel } from '../../policy/grants.js';

/** What one trial may reach. All paths are real ones. */
export interface Bounds {
  /** The folders and files that it may write. */
  writable: readonly string[];
  /** Its own temporary folder, which is among those. */
  temporary: string;
  /** What it must be able to read, even where a level hides the host's temporary folders. */
  needed: readonly string[];
  sockets: readonly string[];
  /** It may use the host's network. */
  network: boolean;
}

/** One way to keep a trial from harming the machine. It guards against accidents, and not against attackers. */
export interface Confinement {
  level: ConfinementLevel;
  /** The program that it needs, which is looked for on PATH. */
  program: string;
  isPossible: boolean;
  /** Without a grant, a trial cannot reach other hosts. */
  closesNetwork: boolean;
  /** How a write that it refused shows in a failure. */
  refusal: RegExp;
  /** The program's arguments, which the trial's own command follows. */
  args(bounds: Bounds): string[];
}
