import { asRefusal, refuse } from '../../core/errors.js';
import { installedPath } from '../../core/installed.js';
import { dig, own } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { label, quote } from '../../core/text.js';
import { readBounded } from '../../host/files.js';
import type { RecordKind } from '../../integrity/signed-record.js';
import { findPack } from '../../packs/compose.js';
import { verdictsOnBranch } from '../../workspace/history.js';
import {
  branchIn,
  digestIn,
  LATEST,
  readDocument,
  refuseUnknownDigest,
  storedRecord,
} from '../../workspace/records.js';
import type { Session } from '../../workspace/session.js';
import { catalogOf, openWorkspace, type Workspace } from '../../workspace/workspace.js';
import { DOCUMENT_SCHEMAS } from './document-schemas.js';

interface Family {
  names(workspace: Workspace, prefix: string): Promise<string[]>;
  read(workspace: Workspace, name: string): Promise<unknown>;
  /** From what `read` gives. */
  title(value: unknown, name: string): string;
}

const LISTED = 100;

async function digestsIn({ store }: Workspace, spaces: readonly string[], prefix: string): Promise<string[]> {
  const hex = 'sha256:'.startsWith(prefix) ? '' : prefix.replace(/^sha256:/, '');
  const keys = await Promise.all(spaces.map((space) => store.backend.keys(space, { prefix: hex, most: LISTED })));
  return keys.flat().map((key) => `sha256:${key}`);
}

function titleOf(body: unknown): string {
  const text = (...paths: string[]) =>
    paths.map((path) => dig(body, ...path.split('.'))).find((value) => typeof value === 'string');
  const branch = text('change.branch');
  const time = text('evaluatedAt', 'createdAt', 'auditedAt', 'summarizedAt', 'manifest.generatedAt');
  const kind = text('format')?.replace(/^gatewright[.-]|\/.*/g, '');
  const parts = [
    [text('decision') ?? kind, branch && `on ${branch}`].filter(Boolean).join(' '),
    text('title', 'featureId'),
  ];
  return label([...parts, time && `${time.slice(0, 16).replace('T', ' ')} UTC`].filter(Boolean).join(', '));
}

function records(...kinds: RecordKind[]): Family {
  return {
    names: (workspace, prefix) => digestsIn(workspace, kinds, prefix),
    async read(workspace, name) {
      const digest = await digestIn(workspace, name);
      return ((digest && (await storedRecord(workspace, digest, kinds))) || refuseUnknownDigest(quote(name))).body;
    },
    title: titleOf,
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
    title: (pack, id) => label(String(dig(pack, 'metadata', 'description') ?? id).replace(/(?<=[?.]) .*/s, ''), 200),
  },
  bindings: {
    names: (workspace, prefix) => digestsIn(workspace, ['binding'], prefix),
    read: async (workspace, digest) =>
      (
        await readDocument(
          workspace,
          (await digestIn(workspace, digest)) ?? refuseUnknownDigest(quote(digest)),
          'binding',
        )
      ).value,
    title: (binding) =>
      label(
        `A binding of ${[dig(binding, 'spec', 'packs')]
          .flat()
          .map((pack) => dig(pack, 'id'))
          .join(', ')}`,
        200,
      ),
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
    title: (_, name) => `The JSON Schema of a ${name}`,
  },
};

export async function resourceNames(session: Session, family: string, prefix = ''): Promise<string[]> {
  return ((await own(FAMILIES, family)?.names(await openWorkspace(session), prefix)) ?? []).slice(0, LISTED);
}

/** An entry that cannot be read is still listed, under its name. */
export async function listResources(session: Session): Promise<{ name: string; title: string }[]> {
  const workspace = await openWorkspace(session);
  const listed = [{ name: 'policy', title: 'The policy in force' }];
  for await (const _ of verdictsOnBranch(workspace)) {
    const title = `The latest verdict on ${branchIn(workspace)}`;
    listed.push({ name: `reports/${LATEST}`, title }, { name: `reports/${LATEST}.md`, title: `${title}, to read` });
    break;
  }
  for (const [family, { names, read, title }] of Object.entries(FAMILIES))
    for (const name of (await names(workspace, '')).slice(0, LISTED)) {
      const value = await read(workspace, name).catch(asRefusal);
      listed.push({ name: `${family}/${name}`, title: title(value, name) || name });
    }
  return listed;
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
