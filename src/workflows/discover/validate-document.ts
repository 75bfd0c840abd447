import { claimSchema } from '../../change-audit/claim.js';
import type { ErrorCode } from '../../core/error-codes/index.js';
import { asRefusal, GatewrightError } from '../../core/errors.js';
import { isObject, type JsonObject, own } from '../../core/json.js';
import { problemsOf } from '../../core/schema.js';
import { quote } from '../../core/text.js';
import { parsePlan } from '../../execution-package/build.js';
import { criterionWarnings } from '../../execution-package/criteria.js';
import { normalisePlan } from '../../execution-package/plan.js';
import { reportProblems } from '../../gates/evaluate.js';
import { gateReportSchema } from '../../gates/report.js';
import { diskTree } from '../../host/git/file-tree.js';
import { parseGateBinding } from '../../packs/binding.js';
import { namesBaselineArm } from '../../packs/columns.js';
import { composeGatePack } from '../../packs/compose.js';
import { anyHas } from '../../packs/provider.js';
import { parseGatePack, requireUnshadowed } from '../../packs/registry.js';
import { metricsReadBy, resolveAgainst } from '../../packs/resolve.js';
import { evidenceRules, parsePolicy, policySchema, TESTS_PROVIDER } from '../../policy/policy.js';
import type { Call } from '../../workspace/call.js';
import { explainingPacks, govern } from '../../workspace/governance/governance.js';
import { readDocument } from '../../workspace/records.js';
import { catalogOf, openWorkspace, type Workspace } from '../../workspace/workspace.js';
import { DOCUMENT_SCHEMAS } from './document-schemas.js';
import { experimentWarnings } from './experiment-warnings.js';
import { patternWarnings } from './pattern-warnings.js';

interface Checked {
  problems?: string[];
  warnings?: string[];
  details?: JsonObject;
}

/** Fields that mark the documents that do not name their kind. */
const MARKS = {
  payloadType: 'envelope',
  featureId: 'package-plan',
  files_changed: 'worker-envelope',
  analysisKind: 'sensitivity-plan',
  providers: 'metrics',
  type: 'bundle-manifest',
};
function kindOf(document: unknown, where: string): string {
  if (/\.gatepack\.\w+$/.test(where)) return 'GatePack';
  if (!isObject(document)) return document === null ? 'policy' : 'unknown';
  const named =
    document.kind ??
    /^decision-(sensitivity-report)\/v1$/.exec(String(document.schemaVersion))?.[1] ??
    /^gatewright\.(.+)\/v1$/.exec(String(document.format))?.[1] ??
    /^(decision-(?:binary|calibration|load)-.+)\/v\d$/.exec(String(document.schemaVersion))?.[1];
  if (typeof named === 'string') return own(DOCUMENT_SCHEMAS, named) ? named : 'unknown';
  const keys = Object.keys(document);
  const isPolicy =
    keys.length === 0 ||
    where.endsWith('gatewright.yaml') ||
    keys.some((key) => Object.hasOwn(policySchema.shape, key));
  return Object.entries(MARKS).find(([mark]) => keys.includes(mark))?.[1] ?? (isPolicy ? 'policy' : 'unknown');
}

async function checkPolicy(document: unknown, where: string, workspace: Workspace): Promise<Checked> {
  const { session, root } = workspace;
  const policy = parsePolicy(document, where);
  const { floors, fixedPacks, providers, builtIns } = await govern(session, diskTree(root), policy, null, {
    inEffect: false,
  });
  const stricter = Object.entries(floors.ceilings).filter(([, ceiling]) => ceiling !== floors.ceilings['*']);
  const unpinned = [...metricsReadBy(floors.floors.map((floor) => floor.pack))].filter(
    ([provider, metrics]) =>
      anyHas(builtIns, provider, metrics, 'needsBaseline') &&
      !namesBaselineArm(evidenceRules(policy).get(provider)?.columns) &&
      !evidenceRules(policy).get(provider)?.baseline &&
      !(evidenceRules(policy).get(TESTS_PROVIDER)?.testFiles && evidenceRules(policy).get(provider)?.run),
  );
  return {
    details: { floors: floors.floors.map((floor) => floor.pack.pin.id) },
    warnings: [
      ...(await patternWarnings(workspace, policy)),
      ...(await experimentWarnings(workspace, policy, floors)),
      ...stricter.map(
        ([study]) =>
          `The ceiling for ${quote(study)} is stricter than "*", and a caller can escape it by choosing another binding id.`,
      ),
      ...unpinned.map(
        ([provider]) =>
          `A floor compares ${provider} with a baseline that the policy does not name, so the caller chooses it. Set "baseline" under evidence.`,
      ),
      ...[...providers.keys()].map(
        (id) => `${id} was not run. It runs once this policy is in effect, with --allow-bundle-providers.`,
      ),
      ...fixedPacks.flatMap(({ path, pack }) => (pack instanceof GatewrightError ? [`${path}: ${pack.message}`] : [])),
    ],
  };
}

/** The rules of each kind beyond its schema. */
const CHECKS: Record<string, (document: unknown, where: string, workspace: Workspace) => Promise<Checked>> = {
  policy: checkPolicy,
  async GatePack(document, where, workspace) {
    const loaded = await catalogOf(workspace);
    const { pin, droppedGates } = explainingPacks(loaded, () =>
      composeGatePack(parseGatePack(document, where), loaded.catalog),
    );
    requireUnshadowed(pin.id, [...loaded.catalog.packs.keys()]);
    return {
      details: { ...pin, droppedGates },
      warnings: [
        ...(droppedGates.length > 0
          ? [`It drops the inherited gates ${droppedGates.join(', ')}. Restate them to keep them.`]
          : []),
        ...loaded.problems
          .filter(({ file }) => file === where)
          .map(({ code, message }) => `It does not load from this place (${code}): ${message}`),
      ],
    };
  },
  async GateBinding(document, where, workspace) {
    if (workspace.problem) throw workspace.problem;
    const loaded = await catalogOf(workspace);
    explainingPacks(loaded, () => resolveAgainst(parseGateBinding(document, where), loaded.catalog, workspace.floors));
    return {};
  },
  GateReport: async (document) => ({
    problems: reportProblems(gateReportSchema.parse(document)),
    warnings: ['Only the report itself was checked. verify_report re-derives a signed evaluation.'],
  }),
  envelope: async () => ({ warnings: ['Only the shape was checked. verify_report checks the signature.'] }),
  async 'package-plan'(document, where) {
    const plan = normalisePlan(parsePlan(document, where));
    return { details: { tasks: plan.tasks.length }, warnings: criterionWarnings(plan) };
  },
};

/** Faults in the content make a document invalid. Faults in naming it are refusals. */
const CONTENT_FAULTS: readonly ErrorCode[] = ['document-invalid', 'encoding-invalid'];

export async function validateDocument({ document }: { document: unknown }, { session }: Call) {
  const workspace = await openWorkspace(session);
  const invalid = (kind: string, { code, message }: GatewrightError) => ({
    valid: false,
    kind,
    problems: [`${code}: ${message}`],
    warnings: [],
  });
  const read = await readDocument(workspace, document, 'The document').catch(asRefusal);
  if (read instanceof GatewrightError) {
    if (!CONTENT_FAULTS.includes(read.code)) throw read;
    return invalid('unknown', read);
  }
  const kind = kindOf(read.value, read.where);
  // audit_change takes any part of an envelope.
  const parsed = (kind === 'worker-envelope' ? claimSchema : own(DOCUMENT_SCHEMAS, kind))?.safeParse(read.value ?? {});
  if (!parsed)
    return invalid(
      kind,
      new GatewrightError('kind-unknown', `${read.where} is none of ${Object.keys(DOCUMENT_SCHEMAS).join(', ')}.`),
    );
  if (!parsed.success)
    return {
      valid: false,
      kind,
      problems: problemsOf(parsed.error)
        .slice(0, 50)
        .map((problem) => `${read.where}: ${problem}`),
      warnings: [],
    };
  const checked = (await own(CHECKS, kind)?.(read.value, read.where, workspace).catch(asRefusal)) ?? {};
  if (checked instanceof GatewrightError) return invalid(kind, checked);
  const { problems = [], warnings = [], details } = checked;
  return { valid: problems.length === 0, kind, ...details, problems, warnings };
}
