import { expect, test } from 'vitest';
import { placeIn } from '../../../src/workflows/setup/ci/gitlab.js';
import { projectOf } from '../../support/files.js';

const FOR_REQUESTS = 'unit:\n  rules: [{ if: $CI_PIPELINE_SOURCE == "merge_request_event" }]\n';

test.each([
  ['no pipeline', {}, 'test', false],
  [
    'jobs that run for branches',
    { '.gitlab-ci.yml': '# Not for a merge_request.\nunit: { script: make }' },
    'test',
    true,
  ],
  ['stages of its own', { '.gitlab-ci.yml': `stages: [.pre, build, verify]\n${FOR_REQUESTS}` }, 'verify', false],
  ['no stage for tests', { '.gitlab-ci.yml': 'stages: [.pre, build, ship]' }, 'build', true],
  ['included jobs', { '.gitlab-ci.yml': 'include: .gitlab/a.yml', '.gitlab/a.yml': FOR_REQUESTS }, 'test', false],
])('our job joins the kind of pipeline that a project has: %s', (_, files, stage, isForBranches) => {
  expect(placeIn(projectOf(files))).toEqual({ stage, isForBranches });
});
