import type { Project } from '../core/files/project.js';
import type { JsonObject } from '../core/json.js';
import { dig } from '../core/json.js';

export interface Identity {
  name: string | undefined;
  version: string | undefined;
}

/** A file that makes its folder a package. */
export interface Manifest {
  /** Matches the file's own name. */
  file: RegExp;
  /** It is source side even where `testFiles` matches it. */
  isSourceWhole?: true;
  /** Throws on text that does not parse. */
  parse?(text: string): JsonObject;
  identity?(document: JsonObject): Identity;
  /** For a manifest that both sides have a part in. */
  shared?: {
    /** The paths of the runner's settings, given each version of the manifest. */
    testSettings(versions: JsonObject[]): string[][];
    print(document: JsonObject): string;
  };
}

/** Where installed packages can be looked for. */
export interface Installs {
  /** A file's text, or nothing. The path is from the root, and may lead above it. */
  read(path: string): string;
  /** The entries of the folders of packages that the tests' interpreter used. */
  entries: readonly string[];
}

/** For a toolchain whose test command does not install what it needs. */
export interface Dependencies {
  /** By name, the versions that a file requires. It is empty for a file that is not one of this toolchain's. */
  requiredBy(path: string, text: string): Map<string, string>;
  /** Why a requirement of that file is not met, if it is known not to be. */
  unmet(name: string, range: string, path: string, installs: Installs): Promise<string | undefined>;
}

/** What a CI job needs before it can run a project's tests. */
/** The version of a tool that a file of the project asks for. */
export interface Pin {
  tool: 'node' | 'python' | 'go';
  file: string;
  version: string;
}

/** From the first of some files in which its pattern captures a version. */
export const pinIn = ({ read }: Project, tool: Pin['tool'], files: Record<string, RegExp>): Pin | undefined =>
  Object.entries(files).flatMap(([file, pattern]) => {
    const version = pattern.exec(read(file))?.[1];
    return version ? { tool, file, version } : [];
  })[0];

export const BARE_VERSION = /^\s*v?([^\s#]+)/m;

export interface CiSetUp {
  pin?: Pin | undefined;
  /** Shell commands that install the project's dependencies. */
  install: string[];
  /** Debian packages. */
  packages: string[];
}

/** How the projects of one package manager are laid out, installed and built. */
export interface Toolchain {
  name: string;
  manifests: Manifest[];
  /** Matches the paths of lock files, and of whatever else names dependencies. */
  locks?: RegExp;
  /** Folders of installed packages, by name, each with the files of which one shows that it is such a folder. */
  installs?: Record<string, string[]>;
  /** The names of other folders that tools fill, and that nobody edits. */
  caches?: string[];
  /** The variables by which its tools find their own files, each with the folder below the real home that it stands for. */
  homes?: Record<string, string>;
  /** What the commands of a trial get. The folder `builds` is kept between trials. */
  variables?(folders: { builds: string; temporary: string }, given: NodeJS.ProcessEnv): Record<string, string>;
  dependencies?: Dependencies;
  /** Folders and files that a run leaves. */
  litter?(project: Project): string[];
  /** Matches the ignored files that a scratch tree needs. */
  needed?: RegExp;
  ci(project: Project): CiSetUp;
}

export function identityIn(table: unknown): Identity {
  const text = (key: string) => [dig(table, key)].find((value) => typeof value === 'string');
  return { name: text('name'), version: text('version') };
}
