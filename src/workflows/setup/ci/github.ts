import type { CiNeeds } from './needs.js';
import { BUILD_FILES, CHECKING, DISPOSABLE, indented, NOTING, STARTING } from './needs.js';

const expression = (text: string) => `\${{ ${text} }}`;
const script = (lines: readonly string[]) => `        run: |\n${indented(['set -o pipefail', ...lines], 10)}`;
const variables = (lines: readonly string[]) => `        env:\n${indented(lines, 10)}`;

const TARGET =
  "github.event.merge_group.base_sha || format('refs/remotes/origin/{0}', github.event.pull_request.base.ref)";
/** No later step can alter what a step has put out. */
const NOTED = ['packed', 'target', 'node', 'tools', 'digest', 'commit'];

/** Checks the change out, and puts the build beside it before any of its code runs. */
function startOfJob({ action }: CiNeeds, target = TARGET): string {
  const packing = `      - uses: ${action}\n        with: { mode: pack }\n`;
  return `    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0, persist-credentials: false }
${action ? packing : ''}      - name: Take Gatewright${action ? '' : ' from the target branch'}
        id: before
${variables([`TARGET: ${expression(target)}`])}${script([
  'packed="$RUNNER_TEMP/gatewright.tgz"',
  'target="$(git rev-parse "$TARGET")"',
  ...(action ? [] : [`git show "$target:${BUILD_FILES.github}" > "$packed"`]),
  ...NOTING,
  `printf '%s\\n' ${NOTED.map((name) => `"${name}=$${name}"`).join(' ')} >> "$GITHUB_OUTPUT"`,
])}`;
}

const SETTINGS = { node: ', package-manager-cache: false', go: ', cache: false', python: '' };

function installing({ pins, install }: CiNeeds): string {
  const setUps = pins.map(
    ({ tool, file }) =>
      `      - uses: actions/setup-${tool}@v6\n        with: { ${tool}-version-file: ${file}${SETTINGS[tool]} }\n`,
  );
  const step = `      - name: Install what the tests need\n        run: |\n${indented(install, 10)}`;
  return setUps.join('') + (install.length > 0 ? step : '');
}

/** An install script can set variables for later steps, but not those that a step sets itself. */
function running(name: string, flags: string, more: readonly string[] = []): string {
  const cleared = ['BASH_ENV', 'NODE_OPTIONS', 'LD_PRELOAD'].map((variable) => `${variable}: ''`);
  return `      - name: ${name}
        id: gate
${variables([
  ...NOTED.map((noted) => `${noted}: ${expression(`steps.before.outputs.${noted}`)}`),
  ...cleared,
  `GATEWRIGHT_GITHUB_TOKEN: ${expression('github.token')}`,
  `GATEWRIGHT_STATE: ${expression('secrets.GATEWRIGHT_STATE')}`,
  ...more,
])}${script([...CHECKING, `export -n ${NOTED.join(' ')}`, `${STARTING} github --trusted-ref "$target"${flags}`])}`;
}

const ON_TRIALS = [
  DISPOSABLE,
  `GATEWRIGHT_UNCONFINED: ${expression("runner.environment == 'github-hosted' && 'run' || ''")}`,
];

const keeping = (name: string, output: string) => `      - if: always() && steps.gate.outputs.${output} != ''
        uses: actions/upload-artifact@v6
        with:
          name: gatewright-${name}
          path: ${expression(`steps.gate.outputs.${output}`)}
          include-hidden-files: true
          overwrite: true
`;

const fetching = (which: string, path: string) => `      - uses: actions/download-artifact@v7
        with:
          ${which}
          path: ${expression('runner.temp')}/${path}
`;

function trialsJob(needs: CiNeeds): string {
  const { shards } = needs;
  const shard = expression('matrix.shard');
  return `  trials:
    strategy:
      fail-fast: false
      matrix:
        shard: [${shards.join(', ')}]
    outputs:
${indented(
  shards.map((at) => `share${at}: ${expression(`steps.gate.outputs.share${at}`)}`),
  6,
)}${startOfJob(needs)}${installing(needs)}${running('Run a share of the trials', ` --shard "${shard}/${shards.length}"`, ON_TRIALS)}${keeping(`share-${shard}`, 'share')}`;
}

function evaluateJob(needs: CiNeeds): string {
  const isSharded = needs.shards.length > 0;
  const shares = `${fetching('pattern: gatewright-share-*', 'shares')}          merge-multiple: true\n        continue-on-error: true\n`;
  const judging = isSharded
    ? shares +
      running('Judge', ' --shares "$RUNNER_TEMP/shares" --digests "$GATEWRIGHT_SHARES"', [
        ...ON_TRIALS,
        `GATEWRIGHT_SHARES: ${expression('toJSON(needs.trials.outputs)')}`,
      ])
    : running('Judge', '', ON_TRIALS);
  const waiting = `    needs: trials\n    # It runs the trials of a share that is missing.\n    if: ${expression('!cancelled()')}\n`;
  return `  evaluate:
${isSharded ? waiting : ''}    outputs:
      decision: ${expression('steps.gate.outputs.decision')}
${startOfJob(needs)}${installing(needs)}${judging}${keeping('evaluate', 'record')}`;
}

const signJob = (needs: CiNeeds) => `  sign:
    needs: evaluate
    if: ${expression("!cancelled() && needs.evaluate.result == 'success'")}
    environment: gatewright
${startOfJob(needs)}${fetching('name: gatewright-evaluate', 'unsigned')}      - run: |
          if [ -L .gatewright ]; then exit 1; fi
          rm -rf .gatewright/unsigned.json && mkdir -p .gatewright
          cp "$RUNNER_TEMP"/unsigned/*.json .gatewright/unsigned.json
${running('Sign', ' --sign .gatewright/unsigned.json', [`GATEWRIGHT_KEY: ${expression('secrets.GATEWRIGHT_KEY')}`])}${keeping('sign', 'record')}`;

export function githubWorkflow(needs: CiNeeds): string {
  const jobs = ['evaluate', ...(needs.signs ? ['sign'] : [])];
  return `name: Gatewright
on:
  pull_request:
    # An edit may change the target branch.
    types: [opened, synchronize, reopened, edited]
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:
permissions:
  contents: read
  pull-requests: read
jobs:
${needs.shards.length > 0 ? trialsJob(needs) : ''}${evaluateJob(needs)}${needs.signs ? signJob(needs) : ''}  # Make this job the required check. A skipped job counts as passed, so this one always runs.
  gatewright:
    if: always()
    needs: [${jobs.join(', ')}]
    runs-on: ubuntu-latest
    steps:
      - name: Require a PROMOTE
${variables([
  `DECISION: ${expression('needs.evaluate.outputs.decision')}`,
  ...jobs.map((job) => `${job.toUpperCase()}: ${expression(`needs.${job}.result`)}`),
])}${script(['test "$DECISION" = PROMOTE', ...jobs.map((job) => `test "$${job.toUpperCase()}" = success`)])}`;
}

export const rerunWorkflow = (
  needs: CiNeeds,
): string => `# A review starts a run of its own, beside which the earlier red ones stay. Once it passes, this starts those again.
# It runs from the default branch, and runs none of the change's code.
name: Gatewright after a review
on:
  workflow_run:
    workflows: [Gatewright]
    types: [completed]
permissions:
  actions: write
  contents: read
jobs:
  rerun:
    if: >-
      github.event.workflow_run.event == 'pull_request_review' && github.event.workflow_run.conclusion == 'success'
      && github.event.workflow_run.run_attempt == 1
${startOfJob(needs, 'github.sha')}${running('Start the red runs again', ' --rerun')}`;
