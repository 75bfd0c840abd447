import type { ConfinementLevel, UnconfinedChoice } from '../policy/grants.js';

/** The operator's flags. No tool argument reaches these. */
export interface Settings {
  root: string;
  /** The root is only where the CLI was started, and the workspace is the repository around it. */
  findRoot?: boolean | undefined;
  /** The process makes one call, straight away. */
  oneCall?: boolean | undefined;
  state?: string | undefined;
  policy?: string | undefined;
  trustedRef?: string | undefined;
  key?: string | undefined;
  keyPem?: string | undefined;
  packDirs?: readonly string[] | undefined;
  /** A folder outside the root, whose tests are laid over each change. */
  hiddenTests?: string | undefined;
  /** The strongest confinement to try. */
  confinement?: ConfinementLevel | undefined;
  /** In place of the choice that is kept on this machine. */
  unconfined?: UnconfinedChoice | undefined;
  changeId?: string | undefined;
  allowCommands?: boolean | undefined;
  allowBundleProviders?: boolean | undefined;
}
