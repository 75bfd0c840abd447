/**
 * Over HTTP a 2025 client's cancellation comes as a request of its own, to a server instance that has never seen the
 * call. This finds the call again, by the client's session id and the request's.
 */
export class Cancellations {
  readonly #calls = new Map<string, Set<AbortController>>();

  /** Does a call's work under a signal that `cancel` can raise. */
  async during<T>(key: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const calls = this.#calls.get(key) ?? new Set();
    this.#calls.set(key, calls.add(controller));
    try {
      return await work(controller.signal);
    } finally {
      calls.delete(controller);
      if (calls.size === 0) this.#calls.delete(key);
    }
  }

  /** Clients that send no session id may share a request id, and then none of them can stop another's call. */
  cancel(key: string): void {
    const [call, ...others] = this.#calls.get(key) ?? [];
    if (others.length === 0) call?.abort();
  }
}
