import * as z from 'zod';
import { byDecision } from '../src/core/exits.js';
import { decision, defineWorkspaceTool, document, exportFlag, name, names, rows } from './definition/define.js';

export const summarizeRelease = defineWorkspaceTool({
  name: 'summarize_release',
  title: 'Summarise a release',
  description:
    'Gather and re-verify the records of this commit into one signed decision, with Markdown. It is never better than its worst part, and needs a clean tree.',
  input: z.strictObject({
    reports: names.max(200).optional().describe("Evaluations. Default: the package's, or the latest."),
    qualification: document('From run_qualification.').optional(),
    audit: document('From audit_change.').optional(),
    package: document('From build_execution_package.').optional(),
    since: name.optional().describe('Default: the last version tag.'),
    title: name.optional().describe('A version or title.'),
    export: exportFlag,
  }),
  output: z.looseObject({
    release: z.string().optional(),
    pending: z.boolean().optional(),
    decision,
    blockers: rows,
    markdown: z.string(),
    path: z.string().optional(),
  }),
  effect: 'runs',
  cli: {
    command: 'release',
    positional: 'reports',
    example: 'gatewright release sha256:3f… --export',
    exit: byDecision,
  },
  async run(args, call) {
    const [{ summariseRelease }, { releasePage }, { shortMarkdown }, { PENDING_ADVICE }] = await Promise.all([
      import('../src/workflows/release/summarize-release.js'),
      import('../src/render/release.js'),
      import('../src/render/markdown.js'),
      import('../src/workspace/running/jobs.js'),
    ]);
    const summary = await summariseRelease(args, call);
    if (!summary) return { decision: 'HOLD', pending: true, blockers: [], markdown: '', next: [PENDING_ADVICE] };
    const { result, record, details } = summary;
    return { ...result, markdown: shortMarkdown(releasePage(record, details, result.path)) };
  },
});
