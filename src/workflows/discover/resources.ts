import { refuse } from '../../core/errors.js';
import { installedPath } from '../../core/installed.js';
import { own } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { DIGEST_PATTERN } from '../../core/schema.js';
import { quote } from '../../core/text.js';
import { readBounded } from '../../host/files.js';
import type { RecordKind } from '../../integrity/signed-record.js';
import { findPack } from '../../packs/compose.js';
import { readDocument, refuseUnknownDigest, storedRecord } from '../../workspace/records.js';
import type { Session } from '../../workspace/session.js';
import { catalogOf, openWorkspace, type Workspace } from '../../workspace/workspace.js';
import { DOCUMENT_SCHEMAS } from './document-schemas.js';

interface Family {
  names(workspace: Workspace, prefix: string): Promise<string[]>;
  read(workspace: Workspace, name: string): Promise<unknown>;
}

const LISTED = 100;

async function digestsIn({ store }: Workspace, spaces: readonly string[], prefix: string): Promise<string[]> {
  const hex = 'sha256:'.startsWith(prefix) ? '' : prefix.replace(/^sha256:/, '');
  const keys = await Promise.all(spaces.map((space) => store.backend.keys(space, { prefix: hex, most: LISTED })));
  return keys.flat().map((key) => `sha256:${key}`);
}

function records(...kinds: RecordKind[]): Family {
  return {
    names: (workspace, prefix) => digestsIn(workspace, kinds, prefix),
    async read(workspace, digest) {
      const record =
        (DIGEST_PATTERN.test(digest) && (await storedRecord(workspace, digest, kinds))) ||
        refuseUnknownDigest(quote(digest));
      return record.body;
    },
  };
}

const FAMILIES: Record<string, Family> = {
  packs: {
    names: async (workspace, prefix) =>
      [...(await catalogOf(workspace)).catalog.packs.keys()].filter((id) => id.includes(prefix)).sort(),
    async read(workspace, id) {
      const { pack, pin, droppedGates } = findPack((await catalogOf(workspace)).catalog, id);
      return pack.spec.extends ? { ...pack, pin, droppedGates } : pack;
    },
  },
  bindings: {
    names: (workspace, prefix) => digestsIn(workspace, ['binding'], prefix),
    read: async (workspace, digest) =>
      DIGEST_PATTERN.test(digest)
        ? (await readDocument(workspace, digest, 'binding')).value
        : refuseUnknownDigest(quote(digest)),
  },
  reports: records('evaluation', 'audit', 'qualification', 'replay'),
  packages: records('execution-package'),
  releases: records('release'),
  schemas: {
    names: async (_, prefix) => Object.keys(DOCUMENT_SCHEMAS).filter((name) => name.startsWith(prefix)),
    read: async (_, name) =>
      own(DOCUMENT_SCHEMAS, name)
        ? JSON.parse(
            readBounded(installedPath('schemas', `${name}.schema.json`), name, LIMITS.documentBytes).toString(),
          )
        : refuse('resource-unknown', `There is no schema ${quote(name)}.`),
  },
};

export async function resourceNames(session: Session, family: string, prefix = ''): Promise<string[]> {
  return ((await own(FAMILIES, family)?.names(await openWorkspace(session), prefix)) ?? []).slice(0, LISTED);
}

export async function listResources(session: Session): Promise<string[]> {
  const workspace = await openWorkspace(session);
  const lists = await Promise.all(
    Object.entries(FAMILIES).map(async ([family, { names }]) =>
      (await names(workspace, '')).slice(0, LISTED).map((name) => `${family}/${name}`),
    ),
  );
  return ['policy', ...lists.flat()].map((path) => `gatewright://${path}`);
}

export async function readResource(session: Session, uri: string): Promise<unknown> {
  const workspace = await openWorkspace(session);
  if (uri === 'gatewright://policy') {
    const { policy, digest, trusted, base, problem, floors, warnings } = workspace;
    return {
      policy,
      digest,
      trusted,
      base,
      problem: problem?.message,
      floors: floors.floors.map(({ pack, values }) => ({ ...pack.pin, parameters: values })),
      warnings,
    };
  }
  const [, family = '', name = ''] = /^gatewright:\/\/(\w+)\/(.+)$/.exec(uri) ?? [];
  const found = own(FAMILIES, family) ?? refuse('resource-unknown', `There is no resource ${quote(uri)}.`);
  return found.read(workspace, name.replace(/%3A/gi, ':').replace(/%2F/gi, '/'));
}
