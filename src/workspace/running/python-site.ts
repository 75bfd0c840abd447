import { delimiter, join } from 'node:path';
import * as z from 'zod';
import { decodeJson } from '../../core/decode.js';
import { attempt } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { sortedSet } from '../../core/order.js';
import { createFile, namesIn, readBounded } from '../../host/files.js';
import siteCustomize from './injected/sitecustomize.py?raw';

// Python imports `sitecustomize` at start, whatever wraps it, so a folder on PYTHONPATH can see where tests load code from.

export interface PythonSite {
  adapt(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  /** The file that each module of the watched packages was loaded from, so far. */
  loaded(): [module: string, file: string][];
  /** The folders of installed packages that Python has used so far. */
  installFolders(): string[];
}

/** Fills a folder so that Python reports where some packages come from, or finds one folder's code in another. */
export function pythonSiteIn(
  folder: string,
  plan: { packages: readonly string[] } | { move: [from: string, to: string] },
): PythonSite {
  createFile(join(folder, 'sitecustomize.py'), siteCustomize);
  createFile(join(folder, 'plan.json'), JSON.stringify(plan));
  const reports = (kind: string) =>
    namesIn(folder)
      .filter((name) => name.startsWith(kind))
      .map((name) => attempt(() => decodeJson(readBounded(join(folder, name), name, LIMITS.documentBytes), name)))
      .flatMap((report) => Object.entries(z.record(z.string(), z.string()).safeParse(report).data ?? {}));
  return {
    adapt: (env) => ({ ...env, PYTHONPATH: [folder, env.PYTHONPATH].filter(Boolean).join(delimiter) }),
    loaded: () => reports('loaded-'),
    installFolders: () => sortedSet(reports('installs-').map(([path]) => path)),
  };
}
