import type { Session } from './session.js';

/** One request to a tool. */
export interface Call {
  session: Session;
  /** The caller said which worktree it means. */
  worktreeNamed?: boolean | undefined;
  /** Names the hold on the workspace's lock, while the call has it. */
  lockHolder?: string | undefined;
  signal: AbortSignal;
  progress(message: string): void;
  /** How long the caller waits before it is told `pending`. The CLI waits to the end. */
  patienceMs?: number | undefined;
}
