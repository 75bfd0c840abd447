import { refuse } from '../core/errors.js';
import type { RecordKind, SignedRecord } from '../integrity/signed-record.js';
import type { Details } from '../verdict/details.js';
import type { DetailedRecord, EvaluationReview } from '../workflows/discover/review-evaluation.js';
import { evaluationHtml, pageHtml } from './html.js';
import { evaluationMarkdown, pageMarkdown } from './markdown.js';
import type { Page } from './page.js';
import { auditPage, packagePage, qualificationPage } from './part-pages.js';
import { releasePage } from './release.js';

const PAGES: Partial<Record<RecordKind, (record: SignedRecord, details: Details) => Page>> = {
  release: releasePage,
  'execution-package': packagePage,
  audit: auditPage,
  qualification: qualificationPage,
};

/** A whole record for a person to read. */
export function recordView(record: EvaluationReview | DetailedRecord, format: 'html' | 'markdown'): string {
  if ('requests' in record) return format === 'html' ? evaluationHtml(record) : evaluationMarkdown(record);
  const page =
    PAGES[record.kind]?.(record, record.details) ??
    refuse('record-kind-mismatch', `A record of kind ${record.kind} has no page. Leave out --format to list its rows.`);
  return format === 'html' ? pageHtml(page) : pageMarkdown(page);
}
