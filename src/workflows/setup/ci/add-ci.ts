import { parseDocument } from 'yaml';
import { dig } from '../../../core/json.js';
import { distinctBy } from '../../../core/order.js';
import { packedBuild } from '../../../host/installation.js';
import { POLICY_FILE } from '../../../policy/policy.js';
import type { Suite } from '../../../runners/runner.js';
import type { Edits, OpenProject } from '../edits.js';
import { githubWorkflow, rerunWorkflow } from './github.js';
import { gitlabPipeline, placeIn } from './gitlab.js';
import type { CiHost, CiNeeds } from './needs.js';
import { BUILD_FILES } from './needs.js';

export interface CiOptions {
  ci?: CiHost | undefined;
  sign?: boolean | undefined;
  action?: string | undefined;
  shards?: number | undefined;
}

const WORKFLOW = '.github/workflows/gatewright.yml';
const RERUN = '.github/workflows/gatewright-review.yml';
const PIPELINE = '.gitlab-ci.yml';
const INCLUDED = '.gitlab/gatewright.yml';

function needsOf(project: OpenProject, suites: readonly Suite[], { sign, action, shards = 0 }: CiOptions): CiNeeds {
  const setUps = suites.map(
    ({ toolchain }) => toolchain?.ci(project) ?? { install: [], packages: ['build-essential'] },
  );
  return {
    install: setUps.flatMap(({ install }) => install),
    packages: setUps.flatMap(({ packages }) => packages),
    pins: distinctBy(
      setUps.flatMap(({ pin }) => pin ?? []),
      ({ tool }) => tool,
    ),
    signs: sign === true,
    shards: Array.from({ length: shards }, (_, at) => at + 1),
    action,
  };
}

function gitlabFiles({ project, notes }: Edits, needs: CiNeeds): Record<string, string> {
  const isIncluded = project.has(PIPELINE) && !project.read(PIPELINE).includes('ci gitlab');
  const place = placeIn(project);
  if (isIncluded && !project.read(PIPELINE).includes(INCLUDED))
    notes.push(`Add this to ${PIPELINE}: include: [{ local: ${INCLUDED} }]`);
  if (place.isForBranches)
    notes.push(
      'Your jobs run for branches and not for merge requests, so ours do too, and judge against the default branch.',
    );
  return { [isIncluded ? INCLUDED : PIPELINE]: gitlabPipeline(needs, place) };
}

export async function addCi(edits: Edits, suites: readonly Suite[], options: CiOptions): Promise<void> {
  const { ci, sign, action } = options;
  if (!ci) return;
  const needs = needsOf(edits.project, suites, options);
  const files = {
    ...(ci === 'github'
      ? { [WORKFLOW]: githubWorkflow(needs), [RERUN]: rerunWorkflow(needs) }
      : gitlabFiles(edits, needs)),
    ...(!action && { [BUILD_FILES[ci]]: await packedBuild() }),
  };
  for (const [path, content] of Object.entries(files)) edits.create(path, content);
  edits.protect(Object.keys(files));
  if (sign)
    edits.notes.push(
      'Run `gatewright key --key FILE`. Put what it prints under trustRoot.keys, and the file in the secret GATEWRIGHT_KEY of the environment "gatewright".',
    );
  edits.notes.push(
    ci === 'github'
      ? 'Make the job "gatewright" a required check, and require a review of changes to the workflow.'
      : 'Turn on "Pipelines must succeed", and require a review of changes to the pipeline.',
  );
}

/** Whether the policy on disk names anyone whose approval counts on a host. */
export function hasApprovers({ read }: OpenProject, host: CiHost): boolean {
  const policy: unknown = parseDocument(read(POLICY_FILE)).toJSON();
  const listed = (...at: string[]) => [dig(policy, ...at) ?? []].flat();
  return (
    (host === 'github' && listed('approvals', 'reviewers').length > 0) ||
    listed('trustRoot', 'keys').some((key) => [dig(key, 'purposes')].flat().includes('approval'))
  );
}

export const NO_APPROVERS =
  'Nobody can approve a hold in CI yet. Run `gatewright init --ci` again on a terminal, which makes you a key behind a passphrase. On GitHub, a team can list logins under approvals.reviewers.';

/** What stands between a project's CI files and a check that works. Undefined where it has none. */
export function ciReadiness(project: OpenProject, suites: readonly Suite[]) {
  const { read, has, isCommitted } = project;
  const file = [WORKFLOW, INCLUDED, PIPELINE].find((path) => /ci git(hub|lab)|gatewright\/action/.test(read(path)));
  if (!file) return undefined;
  const host = file === WORKFLOW ? 'github' : 'gitlab';
  const text = read(file);
  const files = [
    POLICY_FILE,
    file,
    ...[RERUN].filter(has),
    ...[BUILD_FILES[host]].filter((path) => text.includes(path)),
  ];
  const unset = needsOf(project, suites, {}).pins.filter(
    ({ tool, version }) =>
      !text.includes(`setup-${tool}`) && !new RegExp(`${tool}(lang)?:${/^\d+/.exec(version)?.[0] ?? ''}`).test(text),
  );
  const problems = [
    ...files.filter((path) => !isCommitted(path)).map((path) => `${path} is not committed.`),
    ...(file === INCLUDED && !read(PIPELINE).includes(INCLUDED) ? [`${PIPELINE} does not include ${INCLUDED}.`] : []),
    ...(hasApprovers(project, host) ? [] : [NO_APPROVERS]),
    ...unset.map(({ tool, file: pinning }) => `${file} does not set up the version of ${tool} that ${pinning} pins.`),
  ];
  return { ready: problems.length === 0, problems };
}
