import type { Session } from './session.js';

/** The operator's flags. No tool argument reaches these. */
export interface Settings {
  root: string;
  state?: string | undefined;
  policy?: string | undefined;
  trustedRef?: string | undefined;
  key?: string | undefined;
  keyPem?: string | undefined;
  packDirs?: readonly string[] | undefined;
  changeId?: string | undefined;
  allowCommands?: boolean | undefined;
  allowBundleProviders?: boolean | undefined;
}

/** One request to a tool. */
export interface Call {
  session: Session;
  signal: AbortSignal;
  progress(message: string): void;
  /** How long the caller waits before it is told `pending`. The CLI waits to the end. */
  patienceMs?: number | undefined;
}
