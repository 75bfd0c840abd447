import type { JsonObject } from '../core/json.js';
import { own } from '../core/json.js';
import { groupBy } from '../core/order.js';
import { label } from '../core/text.js';
import { digestOf, hexOf } from '../integrity/digest.js';
import { metricOf } from '../packs/pack.js';
import { POLICY_FILE } from '../policy/policy.js';
import { FAILURES } from '../verdict/details.js';
import { failedGates } from '../verdict/evaluation.js';
import type { EvaluationReview } from '../workflows/discover/review-evaluation.js';

/** Something to show at a line of the change. */
interface Annotation {
  level: 'error' | 'warning';
  check: string;
  title: string;
  message: string;
  file: string | undefined;
  line: number;
}

/** The failures, and whatever else keeps the change from PROMOTE. `prefix` is the workspace's folder in the repository. */
export function annotationsOf({ body, details }: EvaluationReview, prefix: string): Annotation[] {
  if (body.decision === 'PROMOTE') return [];
  const failed = new Set(failedGates(body));
  const metrics = body.packs
    .flatMap(({ spec }) => spec.gates)
    .flatMap((gate) => (failed.has(gate.id) ? (metricOf(gate)?.name ?? []) : []));
  const keys = [...new Set([FAILURES, ...metrics, ...body.findings.map(({ code }) => code)])];
  const ofItems = keys.flatMap((check) =>
    (own(details, check) ?? []).flatMap(({ name, place = name, text }): Annotation[] => {
      const [, file, line] = /^(.+):(\d+)$/s.exec(place) ?? [];
      const level = check === FAILURES || metrics.includes(check) ? 'error' : 'warning';
      return file || check === FAILURES
        ? [{ level, check, title: name, message: text || check, file: file && prefix + file, line: Number(line ?? 1) }]
        : [];
    }),
  );
  const ofPaths = body.findings.flatMap(({ code, message, grants = [] }) =>
    grants
      .filter(({ version }) => version?.includes(' -> '))
      .map(
        ({ name }): Annotation => ({
          level: 'warning',
          check: code,
          title: code,
          message,
          file: prefix + name,
          line: 1,
        }),
      ),
  );
  return [...ofItems, ...ofPaths];
}

const GITHUB_MOST = 10;
const inData = (text: string) => label(text, 2_000).replaceAll('%', '%25');
const inProperty = (text: string) => inData(text).replaceAll(':', '%3A').replaceAll(',', '%2C');

/** Workflow commands. A step shows only so many of each level. */
export function githubCommands(annotations: readonly Annotation[]): string {
  return [...groupBy(annotations, ({ level }) => level).values()]
    .flatMap((group) => group.slice(0, GITHUB_MOST))
    .map(
      ({ level, title, message, file, line }) =>
        `::${level} ${file ? `file=${inProperty(file)},line=${line},` : ''}title=${inProperty(title)}::${inData(message)}\n`,
    )
    .join('');
}

/** GitLab's code quality report. */
export const codeQualityReport = (annotations: readonly Annotation[]): JsonObject[] =>
  annotations.map(({ level, check, title, message, file = POLICY_FILE, line }) => ({
    description: label(`${title}: ${message}`, 2_000),
    check_name: check,
    fingerprint: hexOf(digestOf([check, title, file, line])),
    severity: level === 'error' ? 'critical' : 'major',
    location: { path: file, lines: { begin: line } },
  }));
