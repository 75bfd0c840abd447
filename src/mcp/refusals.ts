import { describeError, GatewrightError } from '../core/errors.js';
import { fitRefusal } from '../render/reply.js';

export function refusalText(error: unknown, signal?: AbortSignal): string {
  if (!(error instanceof GatewrightError) && process.env.GATEWRIGHT_DEBUG) console.error(error);
  return signal?.aborted ? 'cancelled: The call was cancelled.' : fitRefusal(describeError(error));
}
