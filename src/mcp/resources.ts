import { ProtocolError, ProtocolErrorCode, ResourceNotFoundError, type Server } from '@modelcontextprotocol/server';
import { GatewrightError } from '../core/errors.js';
import type { Session } from '../workspace/session.js';
import { refusalText } from './refusals.js';

const TEMPLATES = {
  packs: 'id',
  bindings: 'digest',
  reports: 'digest',
  packages: 'digest',
  releases: 'digest',
  schemas: 'name',
};
const PAGE = /^gatewright:\/\/(?:reports|packages|releases)\/(.+)\.md$/;

const mimeTypeOf = (uri: string) => (uri.endsWith('.md') ? 'text/markdown' : 'application/json');

async function textOf(uri: string, session: Session): Promise<string> {
  const record = PAGE.exec(uri)?.[1]?.replace(/%3A/i, ':');
  if (!record)
    return JSON.stringify(await (await import('../workflows/discover/resources.js')).readResource(session, uri));
  const { reviewRecord } = await import('../workflows/discover/review-evaluation.js');
  const { recordView } = await import('../render/record-view.js');
  return recordView(await reviewRecord(`gatewright://reports/${record}`, { session }), 'markdown');
}

export function serveResources(server: Server, session: Session): void {
  const resources = () => import('../workflows/discover/resources.js');
  const fail = (error: unknown): never => {
    throw new ProtocolError(ProtocolErrorCode.InternalError, refusalText(error));
  };
  server.setRequestHandler('resources/templates/list', () => ({
    resourceTemplates: [
      ...Object.entries(TEMPLATES).map(([name, variable]) => ({
        name,
        uriTemplate: `gatewright://${name}/{${variable}}`,
      })),
      { name: 'report-pages', uriTemplate: 'gatewright://reports/{digest}.md' },
    ].map((template) => ({ ...template, mimeType: mimeTypeOf(template.uriTemplate) })),
  }));
  server.setRequestHandler('resources/list', async () => {
    const listed = await (await resources()).listResources(session).catch(fail);
    return {
      resources: listed.map(({ name, title }) => ({
        uri: `gatewright://${name}`,
        name,
        title,
        description: title,
        mimeType: mimeTypeOf(name),
      })),
    };
  });
  server.setRequestHandler('resources/read', async ({ params: { uri } }) => {
    const text = await textOf(uri, session).catch((error: unknown) => {
      if (error instanceof GatewrightError && /-(unknown|not-found)$/.test(error.code))
        throw new ResourceNotFoundError(uri, refusalText(error));
      return fail(error);
    });
    return { contents: [{ uri, mimeType: mimeTypeOf(uri), text }] };
  });
  server.setRequestHandler('completion/complete', async ({ params: { ref, argument } }) => {
    const family = ref.type === 'ref/resource' ? ref.uri.split('/')[2] : undefined;
    return {
      completion: {
        values: family ? await (await resources()).resourceNames(session, family, argument.value).catch(fail) : [],
      },
    };
  });
}
