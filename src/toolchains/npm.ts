import { posix } from 'node:path';
import { parseJsonText } from '../core/decode.js';
import { parseText } from '../core/documents.js';
import type { Project } from '../core/files/project.js';
import { exactMatcher, isExclusion, matcher, tidyPattern } from '../core/globs.js';
import type { JsonObject } from '../core/json.js';
import { dig, isObject } from '../core/json.js';
import type { Dependencies, Toolchain } from './toolchain.js';
import { BARE_VERSION, identityIn, pinIn } from './toolchain.js';

// npm, and the package managers that read the same manifest.

export const MANAGERS = {
  pnpm: {
    locks: ['pnpm-lock.yaml', 'pnpm-workspace.yaml'],
    exec: ['pnpm', 'exec'],
    everywhere: ['pnpm', '-r', 'run', 'build'],
  },
  yarn: { locks: ['yarn.lock'], exec: ['yarn', 'run'], everywhere: ['yarn', 'workspaces', 'run', 'build'] },
  bun: { locks: ['bun.lock', 'bun.lockb'], exec: ['bun', 'run'], everywhere: ['bun', 'run', '--filter', '*', 'build'] },
  npm: { locks: [], exec: ['npx', '--no', '--'], everywhere: ['npm', 'run', 'build', '--workspaces', '--if-present'] },
};

export type Manager = keyof typeof MANAGERS;

const RUNNER_KEYS = ['jest', 'jest-junit', 'mocha', 'vitest', 'ava', 'tap', 'jasmine', 'c8', 'nyc'];

/** Test scripts, and the scripts that they call. */
function testScripts(versions: JsonObject[]): string[] {
  const scripts = versions.flatMap(({ scripts }) => (isObject(scripts) ? Object.entries(scripts) : []));
  const names = new Set(scripts.map(([name]) => name).filter((name) => /^(pre|post)?test/.test(name)));
  for (const name of names) {
    const words = scripts.flatMap(([other, text]) => (other === name ? String(text).split(/[\s&;|'"]+/) : []));
    // A build is how the source is made, whoever calls it.
    for (const [other] of scripts) if (words.includes(other) && !/^(build|compile)/.test(other)) names.add(other);
  }
  return [...names];
}

export function manifestIn(project: Project, folder: string): unknown {
  const path = posix.join(folder, 'package.json');
  return parseJsonText(project.read(path) || '{}', path);
}

export function workspacesOf(project: Project): string[] {
  const { workspaces } = Object(manifestIn(project, '.'));
  const listed = dig(parseText(project.read('pnpm-workspace.yaml') || '{}', 'pnpm-workspace.yaml'), 'packages');
  const patterns = [listed ?? dig(workspaces, 'packages') ?? workspaces ?? []].flat().map(String);
  const includes = exactMatcher(patterns.filter((one) => !isExclusion(one)).map(tidyPattern));
  const excludes = matcher(patterns.filter(isExclusion).map((one) => one.slice(1)));
  return project.paths
    .filter((path) => path.endsWith('/package.json'))
    .map(posix.dirname)
    .filter((folder) => includes(folder) && !excludes(folder));
}

export function managerOf(project: Project): Manager {
  const declared = String(dig(manifestIn(project, '.'), 'packageManager'));
  const names = ['pnpm', 'yarn', 'bun', 'npm'] as const;
  return (
    names.find((name) => declared.startsWith(`${name}@`)) ??
    names.find((name) => MANAGERS[name].locks.some(project.has)) ??
    'npm'
  );
}

function installFor(project: Project): string[] {
  const commands = {
    npm: [project.has('package-lock.json') ? 'npm ci' : 'npm install --no-package-lock'],
    pnpm: [
      dig(manifestIn(project, '.'), 'packageManager') ? 'corepack enable' : 'npm install -g pnpm',
      'pnpm install --frozen-lockfile',
    ],
    yarn: ['corepack enable', 'yarn install --frozen-lockfile'],
    bun: ['npm install -g bun', 'bun install --frozen-lockfile'],
  };
  const hasDependencies = ['dependencies', 'devDependencies'].some((key) => dig(manifestIn(project, '.'), key));
  return hasDependencies || workspacesOf(project).length > 0 ? commands[managerOf(project)] : [];
}

const dependencies: Dependencies = {
  requiredBy(path, text) {
    const manifest = posix.basename(path) === 'package.json' ? JSON.parse(text || '{}') : {};
    const all = Object.entries(manifest.dependencies ?? {});
    return new Map(
      all.flatMap(([name, range]) => (dig(manifest, 'optionalDependencies', name) ? [] : [[name, String(range)]])),
    );
  },
  async unmet(name, range, path, { read }) {
    const { satisfies, validRange } = (await import('semver')).default;
    // Workspaces, folders and tags are no ranges, and Plug'n'Play has no folder to look in.
    if (!validRange(range) || read('.pnp.cjs')) return undefined;
    const folders = Array.from({ length: path.split('/').length + 4 }, (_, up) =>
      posix.join(path, '../'.repeat(up + 1)),
    );
    const text = folders.map((folder) => read(`${folder}node_modules/${name}/package.json`)).find(Boolean);
    if (!text) return 'none is installed';
    const version = String(dig(parseJsonText(text, name), 'version'));
    return satisfies(version, range, { includePrerelease: true }) ? undefined : `${version} is installed`;
  },
};

export const npm: Toolchain = {
  name: 'npm',
  manifests: [
    {
      file: /^package\.json$/,
      parse: JSON.parse,
      identity: identityIn,
      shared: {
        testSettings: (versions) => [
          ...RUNNER_KEYS.map((key) => [key]),
          ...testScripts(versions).map((name) => ['scripts', name]),
        ],
        print: (document) => `${JSON.stringify(document, null, 2)}\n`,
      },
    },
  ],
  locks: /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml)$/,
  installs: { node_modules: [] },
  caches: ['bower_components'],
  homes: {
    COREPACK_HOME: '.cache/node/corepack',
    CYPRESS_CACHE_FOLDER: '.cache/Cypress',
    NVM_DIR: '.nvm',
    PLAYWRIGHT_BROWSERS_PATH: '.cache/ms-playwright',
    PNPM_HOME: '.local/share/pnpm',
    PUPPETEER_CACHE_DIR: '.cache/puppeteer',
    VOLTA_HOME: '.volta',
  },
  variables: ({ temporary }) => ({
    // pnpm would install the scratch tree into the folder that it shares.
    pnpm_config_verify_deps_before_run: 'false',
    npm_config_cache: `${temporary}/npm`,
    npm_config_update_notifier: 'false',
  }),
  dependencies,
  litter: () => ['node_modules/'],
  needed: /^(\.pnp\.|\.env\.test)/,
  ci: (project) => ({
    install: installFor(project),
    packages: [],
    pin: pinIn(project, 'node', {
      '.nvmrc': BARE_VERSION,
      '.node-version': BARE_VERSION,
      '.tool-versions': /^nodejs +(\S+)/m,
      // Of `volta` or `engines`. A lower limit alone pins nothing.
      'package.json': /"node": *"[\^~]?(\d[\d.x]*)"/,
    }),
  }),
};
