import { randomBytes, randomUUID } from 'node:crypto';
import {
  acceptedContent,
  CLIENT_CAPABILITIES_META_KEY,
  createRequestStateCodec,
  type InputRequiredResult,
  inputRequired,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { JsonObject } from '../core/json.js';
import { dig, isObject } from '../core/json.js';
import type { ApprovalOffer } from '../workflows/evaluate/offer-approval.js';
import type { Call } from '../workspace/call.js';

// Asking the person at the client for an approval, in the middle of a call.

const ANSWER_SECONDS = 600;
const MOST_OPEN = 16;
/** Past this a dialog would not show all that is approved. */
const MOST_SHOWN = 10_000;
const APPROVE = 'approve';

/** The field is required and has no default, since some clients accept an empty form unasked. */
const FORM = {
  type: 'object' as const,
  properties: { decision: { type: 'string' as const, title: 'Approve exactly this?', enum: ['refuse', APPROVE] } },
  required: ['decision'],
};

const codec = createRequestStateCodec<string>({ key: randomBytes(32), ttlSeconds: ANSWER_SECONDS });

export const verifyRequestState = (state: string, context: ServerContext): Promise<string> =>
  codec.verify(state, context);

/** By the id in their request state. Each is answered once, and only in the call that asked it. */
const open = new Map<string, { request: string; reply: JsonObject; offer: ApprovalOffer }>();

function canAsk(server: Server, { mcpReq }: ServerContext): boolean {
  const elicitation = dig(
    dig(mcpReq.envelope, CLIENT_CAPABILITIES_META_KEY) ?? server.getClientCapabilities(),
    'elicitation',
  );
  return isObject(elicitation) && (elicitation.form !== undefined || elicitation.url === undefined);
}

/** The question that a reply has for a person, if this client can put it to one. */
export async function questionFor(
  reply: JsonObject,
  request: string,
  server: Server,
  context: ServerContext,
): Promise<InputRequiredResult | undefined> {
  if (reply.needsHuman !== true || !canAsk(server, context)) return undefined;
  const offer = (await import('../workflows/evaluate/offer-approval.js')).offerIn(reply);
  const { describeNews, describeRequest } = await import('../render/approval.js');
  const asked = offer?.requests.map(describeRequest).join('\n') ?? '';
  if (!offer || asked.length > MOST_SHOWN) return undefined;
  const message = `Gatewright holds this change for you.\n\n${describeNews(offer.review).slice(0, MOST_SHOWN - asked.length)}\n${asked}`;
  const id = randomUUID();
  open.set(id, { request, reply, offer });
  for (const oldest of [...open.keys()].slice(0, -MOST_OPEN)) open.delete(oldest);
  return inputRequired({
    inputRequests: { approval: inputRequired.elicit({ message, requestedSchema: FORM }) },
    requestState: await codec.mint(id),
  });
}

/** The reply to a call that comes back with an answer. A caller can send answers unasked, so only verified state counts. */
export function answerIn(
  { mcpReq }: ServerContext,
  request: string,
  call: Call,
): JsonObject | Promise<JsonObject> | undefined {
  const id = mcpReq.requestState<string>() ?? '';
  const asked = open.get(id);
  if (asked?.request !== request) return undefined;
  open.delete(id);
  if (acceptedContent(mcpReq.inputResponses, 'approval')?.decision === APPROVE) return asked.offer.accept(call);
  return {
    ...asked.reply,
    warnings: ['The client was asked for this approval, and did not give it.', ...[asked.reply.warnings ?? []].flat()],
  };
}
