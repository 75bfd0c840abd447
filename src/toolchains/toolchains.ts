import { posix } from 'node:path';
import { own } from '../core/json.js';
import { bundler } from './bundler.js';
import { cargo } from './cargo.js';
import { cmake } from './cmake.js';
import { composer } from './composer.js';
import { dotnet } from './dotnet.js';
import { go } from './go.js';
import { gradle } from './gradle.js';
import { maven } from './maven.js';
import { npm } from './npm.js';
import { pip } from './pip.js';
import type { Manifest, Toolchain } from './toolchain.js';

export const TOOLCHAINS: readonly Toolchain[] = [npm, pip, go, cargo, maven, gradle, dotnet, bundler, composer, cmake];

export const manifestAt = (path: string, toolchains = TOOLCHAINS): Manifest | undefined =>
  toolchains.flatMap(({ manifests }) => manifests).find(({ file }) => file.test(posix.basename(path)));

/** A manifest or a lock file. */
export const isDependencyFile = (path: string): boolean =>
  manifestAt(path) !== undefined || /\.lockb?$/.test(path) || TOOLCHAINS.some(({ locks }) => locks?.test(path));

export const INSTALL_NAMES = [...new Set(TOOLCHAINS.flatMap(({ installs = {} }) => Object.keys(installs)))];
const CACHE_NAMES = TOOLCHAINS.flatMap(({ caches = [] }) => caches);

/** Whether a folder of this name holds installed packages. `has` looks inside it. */
export const isInstallFolder = (name: string, has: (mark: string) => boolean): boolean =>
  INSTALL_NAMES.includes(name) &&
  TOOLCHAINS.map(({ installs }) => own(installs, name)).some((marks) => marks?.length === 0 || marks?.some(has));

/** Whether tools fill a folder, so that nobody edits it. */
export const isToolFolder = (name: string, has: (mark: string) => boolean): boolean =>
  CACHE_NAMES.includes(name) || isInstallFolder(name, has);
