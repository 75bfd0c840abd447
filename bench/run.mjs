// Every figure is a ratio to a baseline timed in the same run. `npm run bench -- rows audit` runs only those parts.
import { cpus, totalmem } from 'node:os';
import { errorRates } from './error-rates.mjs';
import { http, records } from './service.mjs';
import { audit, discovery, evaluation, packages, qualification, replay, startup } from './tools.mjs';
import { bootstrap, junit, rows } from './volume.mjs';
import { cleanUp } from './workbench.mjs';

const PARTS = {
  startup,
  evaluation,
  rows,
  junit,
  discovery,
  packages,
  replay,
  audit,
  qualification,
  bootstrap,
  http,
  records,
  errors: errorRates,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);

console.log(
  `${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.versions.node}\n`,
);
console.log('| Measure | Result | Target | Detail |\n|---|---|---|---|');
for (const name of chosen) {
  try {
    await PARTS[name]();
  } finally {
    await cleanUp();
  }
}
