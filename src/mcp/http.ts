import { randomUUID, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer, type Server, type ServerResponse } from 'node:http';
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from '@modelcontextprotocol/node';
import type { McpServerFactory } from '@modelcontextprotocol/server';
import { createMcpHandler } from '@modelcontextprotocol/server';
import type { ErrorCode } from '../core/error-codes/index.js';
import { codeOf, refuse } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { digestOfBytes } from '../integrity/digest.js';
import { Cancellations } from './cancellations.js';
import { createServer, type Serving } from './server.js';

const LOOPBACK = '127.0.0.1';
const SESSION_HEADER = 'mcp-session-id';

function reject(response: ServerResponse, status: number, code: ErrorCode, message: string, headers = {}): void {
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32000, message: `${code}: ${message}` } }));
}

/** Digests have one length, and take the same time to compare however much of them is right. */
function bears(header: string | undefined, token: string): boolean {
  const given = /^bearer +(.*)$/i.exec(header ?? '')?.[1] ?? '';
  return timingSafeEqual(Buffer.from(digestOfBytes(given)), Buffer.from(digestOfBytes(token)));
}

/** Streamable HTTP on loopback only. The Host and Origin checks keep web pages out, and the token other users. */
export async function serveOverHttp(
  serving: Serving,
  port: number,
  token: string,
): Promise<{ url: string; server: Server }> {
  const limit = { maxRequestBodySize: LIMITS.httpBodyBytes };
  const cancellations = new Cancellations();
  const serverFor: McpServerFactory = ({ era, requestInfo }) =>
    createServer(
      serving,
      era,
      era === 'legacy' ? { client: requestInfo?.headers.get(SESSION_HEADER) ?? '', cancellations } : undefined,
    );
  const handle = toNodeHandler(createMcpHandler(serverFor, limit), limit);
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  let active = 0;
  const server = createHttpServer(
    { requestTimeout: 30_000, headersTimeout: 10_000, keepAliveTimeout: 60_000 },
    (request, response) => {
      if (!guards.every((guard) => guard(request, response))) return;
      if (!bears(request.headers.authorization, token))
        return reject(response, 401, 'token-needed', 'Send the header "Authorization: Bearer TOKEN".', {
          'www-authenticate': 'Bearer',
        });
      if (request.url?.split('?')[0] !== '/mcp') return reject(response, 404, 'not-found', 'The endpoint is /mcp.');
      if (active >= LIMITS.httpRequests)
        return reject(response, 503, 'busy', `${LIMITS.httpRequests} requests are in progress. Try again.`, {
          'retry-after': '1',
        });
      // We keep no session. The id that a 2025 client gets with `initialize` only tells its requests from another's.
      if (!request.headers[SESSION_HEADER] && !request.headers['mcp-protocol-version'])
        response.setHeader(SESSION_HEADER, randomUUID());
      active++;
      response.once('close', () => active--);
      handle(request, response).catch(() => response.destroy());
    },
  );
  server.maxConnections = 8 * LIMITS.httpRequests;
  await once(server.listen(port, LOOPBACK), 'listening').catch((error: unknown) =>
    refuse('port-unavailable', `Port ${port} cannot be used (${codeOf(error)}). Choose another with --port.`),
  );
  const address = server.address();
  return { url: `http://${LOOPBACK}:${typeof address === 'object' ? address?.port : port}/mcp`, server };
}
