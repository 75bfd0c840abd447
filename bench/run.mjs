// Every figure is a ratio to a baseline timed in the same run. `npm run bench -- rows audit` runs only those parts.
import { execFileSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { getDefaultEnvironment } from '@modelcontextprotocol/sdk/client/stdio.js';
import { cold, hook, large } from './cli.mjs';
import { comparison } from './comparison.mjs';
import { errorRates } from './error-rates.mjs';
import { errorStudies } from './error-studies.mjs';
import { confinement, scratch } from './experiments.mjs';
import { http, records } from './service.mjs';
import { shortcuts } from './shortcuts.mjs';
import { audit, discovery, evaluation, packages, qualification, replay, startup } from './tools.mjs';
import { manyTests, shards, stryker, verdict } from './verdicts.mjs';
import { bootstrap, gaffke, junit, rows } from './volume.mjs';
import { cleanUp } from './workbench.mjs';

const PARTS = {
  startup,
  evaluation,
  cold,
  large,
  hook,
  verdict,
  stryker,
  shards,
  manyTests,
  comparison,
  scratch,
  confinement,
  rows,
  junit,
  discovery,
  packages,
  replay,
  audit,
  qualification,
  bootstrap,
  gaffke,
  http,
  records,
  errors: errorRates,
  studies: errorStudies,
  shortcuts,
};

if (process.argv[2] === '--part') {
  try {
    await PARTS[process.argv[3]]();
  } finally {
    await cleanUp();
  }
} else {
  console.log(
    `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}\n`,
  );
  console.log('| Measure | Result | Target | Detail |\n|---|---|---|---|');
  // A process for each part, with the environment that a client gives a server: a large heap or environment would slow
  // the baselines that it spawns.
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) {
    execFileSync(process.execPath, [process.argv[1], '--part', name], {
      stdio: 'inherit',
      env: getDefaultEnvironment(),
    });
  }
}
