import * as z from 'zod';
import { byDecision } from '../src/core/exits.js';
import { decision, defineWorkspaceTool, document, exportFlag, name, names, rows } from './definition/define.js';

export const summarizeRelease = defineWorkspaceTool({
  name: 'summarize_release',
  title: 'Summarise a release',
  description:
    'Re-verify evaluations, and any audit, package and qualification, into one signed decision, with Markdown for a pull request. It is never better than its worst part, and needs a clean tree.',
  input: z.strictObject({
    reports: names.max(200).optional().describe("Evaluations. Default: the package's, or the latest."),
    qualification: document('From run_qualification.').optional(),
    audit: document('From audit_change.').optional(),
    package: document('From build_execution_package.').optional(),
    title: name.optional().describe('A version or title.'),
    export: exportFlag,
  }),
  output: z.looseObject({
    release: z.string(),
    decision,
    blockers: rows,
    markdown: z.string(),
    path: z.string().optional(),
  }),
  effect: 'records',
  cli: {
    command: 'release',
    positional: 'reports',
    example: 'gatewright release sha256:3f… --export',
    exit: byDecision,
  },
  async run(args, call) {
    const [{ summariseRelease }, { releasePage }, { shortMarkdown }] = await Promise.all([
      import('../src/workflows/release/summarize-release.js'),
      import('../src/render/release.js'),
      import('../src/render/markdown.js'),
    ]);
    const { result, record } = await summariseRelease(args, call);
    return { ...result, markdown: shortMarkdown(releasePage(record, result.path)) };
  },
});
