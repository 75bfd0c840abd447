import type { ErrorCode } from './error-codes/index.js';

/** The one error that Gatewright throws on purpose: a code from the catalogue, and a message with cause and remedy. */
export class GatewrightError extends Error {
  override readonly name = 'GatewrightError';

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export function refuse(code: ErrorCode, message: string): never {
  throw new GatewrightError(code, message);
}

/** Returns a refusal as a value. Any other error is a fault of ours and stays thrown. */
export function asRefusal(error: unknown): GatewrightError {
  if (error instanceof GatewrightError) return error;
  throw error;
}

export function attempt<T>(work: () => T): T | GatewrightError {
  try {
    return work();
  } catch (error) {
    return asRefusal(error);
  }
}

/** The `code` of a system or library error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** `code: message`. The text of an unexpected error may hold paths or secrets, so only its class is shown. */
export function describeError(error: unknown): string {
  if (error instanceof GatewrightError) return `${error.code}: ${error.message}`;
  const kind = codeOf(error) ?? (error instanceof Error ? error.name : 'unknown');
  return `internal-error: Gatewright failed unexpectedly (${kind}) and gave no verdict. Set GATEWRIGHT_DEBUG=1 to see the cause on stderr.`;
}
