import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import * as z from 'zod';
import { attempt } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { parseBytes } from '../../host/documents.js';
import { createFile, namesIn, readBounded, realPath } from '../../host/files.js';

// Python imports `sitecustomize` at start, whatever wraps it, so a folder on PYTHONPATH can see where tests load code from.

const SITE_CUSTOMIZE = `
import atexit, json, os, sys

def _watch(here):
    with open(os.path.join(here, "plan.json"), encoding="utf-8") as file:
        plan = json.load(file)
    at_start = set(sys.path)

    def report():
        # A folder that a test itself put on the path is that test's own business.
        added = [os.path.realpath(entry) + os.sep for entry in sys.path if entry not in at_start]
        loaded = {}
        for name, module in list(sys.modules.items()):
            origin = name.partition(".")[0] in plan["packages"] and getattr(module, "__dict__", {}).get("__file__")
            if origin and name.partition(".")[0] not in getattr(sys, "stdlib_module_names", ()):
                origin = os.path.realpath(origin)
                if "site-packages" in origin or not origin.startswith(tuple(added)):
                    loaded[name] = origin
        if loaded and os.path.isdir(here):
            with open(os.path.join(here, "loaded-%d" % os.getpid()), "w", encoding="utf-8") as file:
                json.dump(loaded, file)

    atexit.register(report)

def _give_way(here):
    # Another sitecustomize, which this one would hide, still runs.
    sys.path[:] = [entry for entry in sys.path if entry != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = ours

_give_way(os.path.dirname(__file__))
_watch(os.path.dirname(__file__))
`;

export interface PythonSite {
  adapt(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  /** Removes the folder, and gives the file that each module of the watched packages was loaded from. */
  close(): [module: string, file: string][];
}

export function openPythonSite(packages: readonly string[]): PythonSite {
  const folder = mkdtempSync(join(realPath(tmpdir()), 'gatewright-site-'));
  createFile(join(folder, 'sitecustomize.py'), SITE_CUSTOMIZE);
  createFile(join(folder, 'plan.json'), JSON.stringify({ packages }));
  return {
    adapt: (env) => ({ ...env, PYTHONPATH: [folder, env.PYTHONPATH].filter(Boolean).join(delimiter) }),
    close() {
      const reports = namesIn(folder)
        .filter((name) => name.startsWith('loaded-'))
        .map((name) => attempt(() => parseBytes(readBounded(join(folder, name), name, LIMITS.documentBytes), name)));
      rmSync(folder, { recursive: true, force: true });
      return reports.flatMap((report) => Object.entries(z.record(z.string(), z.string()).safeParse(report).data ?? {}));
    },
  };
}
