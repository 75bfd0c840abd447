import type { Session } from './session.js';

/** One request to a tool. */
export interface Call {
  session: Session;
  signal: AbortSignal;
  progress(message: string): void;
  /** How long the caller waits before it is told `pending`. The CLI waits to the end. */
  patienceMs?: number | undefined;
}
