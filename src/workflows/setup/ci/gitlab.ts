import { parseDocument } from 'yaml';
import type { ProjectFiles } from '../../../core/files/project.js';
import type { CiNeeds } from './needs.js';
import { BUILD_FILES, CHECKING, DISPOSABLE, indented, NOTING, STARTING } from './needs.js';

const OLDEST_NODE = 20;

/** Where our jobs fit into a project's own pipeline. */
export interface GitLabPlace {
  stage: string;
  /**
   * A merge request that has a pipeline of its own is gated by that one alone. Where the project's jobs run for
   * branches, ours must too, or they would stop counting.
   */
  isForBranches: boolean;
}

export function placeIn({ paths, read }: ProjectFiles): GitLabPlace {
  const files = paths.filter(
    (path) => /gitlab.*\.ya?ml$|^\.?ci\/.*\.ya?ml$/.test(path) && !read(path).includes('ci gitlab'),
  );
  const listed = files.flatMap((path) => JSON.stringify(parseDocument(read(path)).get('stages') ?? []));
  const stages: string[] = listed.flatMap((text) => JSON.parse(text)).filter((one) => /^\w/.test(String(one)));
  return {
    stage: stages.find((one) => /test|check|verify/i.test(one)) ?? stages[0] ?? 'test',
    isForBranches:
      files.includes('.gitlab-ci.yml') &&
      !files.some((path) => /^[^#\n]*(merge_request|CI_MERGE_REQUEST|MergeRequest-Pipelines)/m.test(read(path))),
  };
}

function job({ install, packages, pins }: CiNeeds, { stage, isForBranches }: GitLabPlace, last: string): string {
  const node = pins.find(({ tool, version }) => tool === 'node' && Number.parseInt(version, 10) >= OLDEST_NODE);
  const rule = isForBranches
    ? '$CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH'
    : '$CI_PIPELINE_SOURCE == "merge_request_event"';
  const script = [
    'set -eo pipefail',
    `branch="$${isForBranches ? 'CI_DEFAULT_BRANCH' : 'CI_MERGE_REQUEST_TARGET_BRANCH_NAME'}"`,
    'git fetch -q origin "+refs/heads/$branch:refs/remotes/origin/$branch"',
    'target="$(git rev-parse "refs/remotes/origin/$branch")"',
    'packed="$(mktemp)"',
    `git show "$target:${BUILD_FILES.gitlab}" > "$packed"`,
    ...NOTING,
    DISPOSABLE,
    'case "$CI_SERVER_HOST $CI_RUNNER_TAGS" in "gitlab.com "*saas-*) export GATEWRIGHT_UNCONFINED=run ;; esac',
    ...(packages.length > 0 ? [`apt-get update -qq && apt-get install -y -qq ${packages.join(' ')}`] : []),
    ...install,
    ...CHECKING,
    `${STARTING} gitlab --trusted-ref "$target"${last}`,
  ];
  return `  image: node:${node ? Number.parseInt(node.version, 10) : 22}
  stage: ${JSON.stringify(stage)}
  inherit: { default: [tags] }
  rules:
    - if: ${rule}
  variables:
    GIT_DEPTH: 0
  script:
    - |
${indented(script, 6)}`;
}

export function gitlabPipeline(needs: CiNeeds, place: GitLabPlace): string {
  const { shards } = needs;
  const trials = `gatewright-trials:
  needs: []
  parallel: ${shards.length}
  # The job that judges runs the trials of a share that is missing.
  allow_failure: true
${job(needs, place, ' --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"')}  artifacts:
    paths: [.gatewright/shares]
    reports:
      dotenv: .gatewright/ci/share.env
`;
  const digests = shards.map((at) => `$GATEWRIGHT_SHARE_${at}`).join(' ');
  return `${shards.length > 0 ? trials : ''}gatewright:
  needs: [${shards.length > 0 ? 'gatewright-trials' : ''}]
${job(needs, place, shards.length > 0 ? ` --shares .gatewright/shares --digests "${digests}"` : '')}  artifacts:
    when: always
    expose_as: Gatewright report
    paths: [.gatewright/ci/report.html]
    reports:
      codequality: .gatewright/ci/code-quality.json
      dotenv: .gatewright/ci/decision.env
`;
}
