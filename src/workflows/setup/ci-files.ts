// The workflows that `init --ci` writes. They run a build that lies on the target branch, so that a pull request cannot
// swap it and nothing has to be published.

export const BUILD_FILES = { github: '.github/gatewright.tgz', gitlab: '.gitlab/gatewright.tgz' };

export interface CiNeeds {
  /** Shell commands that install what the tests need. */
  install: readonly string[];
  /** Debian packages for an image that has only Node and git. */
  packages: readonly string[];
  signs: boolean;
  /** `owner/repo@commit` of the action, in place of the build in the repository. */
  action: string | undefined;
}

const expression = (text: string) => `\${{ ${text} }}`;
const indented = (lines: readonly string[], depth: number) =>
  lines.map((line) => `${' '.repeat(depth)}${line}\n`).join('');

function startOfJob({ action }: CiNeeds): string {
  const checkout = `    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: { fetch-depth: 0, persist-credentials: false }
`;
  if (action) return checkout;
  return `${checkout}      - name: Take Gatewright from the target branch
        env:
          TARGET: ${expression("github.event.merge_group.base_sha || format('refs/remotes/origin/{0}', github.event.pull_request.base.ref)")}
        run: |
          set -o pipefail
          if [ -L .gatewright ]; then exit 1; fi
          rm -rf .gatewright/action && mkdir -p .gatewright/action
          git show "$TARGET:${BUILD_FILES.github}" | tar -xz -C .gatewright/action
          echo "GATEWRIGHT_NODE=$(command -v node)" >> "$GITHUB_ENV"
`;
}

export function githubWorkflow(needs: CiNeeds): string {
  const { install, signs, action = './.gatewright/action' } = needs;
  const jobs = ['evaluate', ...(signs ? ['sign'] : [])];
  const installing = `      - name: Install what the tests need\n        run: |\n${indented(install, 10)}`;
  const signing = `  sign:
    needs: evaluate
    environment: gatewright
${startOfJob(needs)}      - uses: ${action}
        with:
          mode: sign
          key: ${expression('secrets.GATEWRIGHT_KEY')}
`;
  return `name: Gatewright
on:
  pull_request:
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:
permissions:
  contents: read
  pull-requests: read
jobs:
  evaluate:
    outputs:
      decision: ${expression('steps.gate.outputs.decision')}
${startOfJob(needs)}${install.length > 0 ? installing : ''}      - id: gate
        uses: ${action}
        env:
          # A hosted runner is disposable, so trials may run there even if nothing can confine them.
          GATEWRIGHT_UNCONFINED: ${expression("runner.environment == 'github-hosted' && 'run' || ''")}
${signs ? signing : ''}  # Make this job the required check. A skipped job counts as passed, so this one always runs.
  gatewright:
    if: always()
    needs: [${jobs.join(', ')}]
    runs-on: ubuntu-latest
    steps:
      - name: Require a PROMOTE
        env:
          DECISION: ${expression('needs.evaluate.outputs.decision')}
${indented(
  jobs.map((job) => `${job.toUpperCase()}: ${expression(`needs.${job}.result`)}`),
  10,
)}        run: |
          test "$DECISION" = PROMOTE
${indented(
  jobs.map((job) => `test "$${job.toUpperCase()}" = success`),
  10,
)}`;
}

export function gitlabPipeline({ install, packages }: CiNeeds): string {
  const setUp = packages.length > 0 ? [`apt-get update -qq && apt-get install -y -qq ${packages.join(' ')}`] : [];
  return `gatewright:
  image: node:22
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
    XDG_STATE_HOME: /tmp/state
  cache:
    key: gatewright-$CI_MERGE_REQUEST_DIFF_BASE_SHA
    paths: [.gatewright/trials]
    when: always
  script:
    - |
      set -eo pipefail
      target="refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
      git fetch -q origin "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:$target"
      build="$(mktemp -d)"
      git show "$target:${BUILD_FILES.gitlab}" | tar -xz -C "$build"
      # A hosted runner is disposable, so trials may run there even if nothing can confine them.
      case "$CI_SERVER_HOST $CI_RUNNER_TAGS" in "gitlab.com "*saas-*) export GATEWRIGHT_UNCONFINED=run ;; esac
      # A cache must lie in the project, and one that the change itself brings is not ours.
      git ls-files -z .gatewright/trials | xargs -0 -r rm -f
      mkdir -p .gatewright/trials "$XDG_STATE_HOME/gatewright/cache"
      ln -sfn "$PWD/.gatewright/trials" "$XDG_STATE_HOME/gatewright/cache/trials"
${indented([...setUp, ...install], 6)}      node "$build/dist/main.js" ci gitlab
  artifacts:
    when: always
    expose_as: Gatewright report
    paths: [.gatewright/ci/report.html]
    reports:
      codequality: .gatewright/ci/code-quality.json
      dotenv: .gatewright/ci/decision.env
`;
}
