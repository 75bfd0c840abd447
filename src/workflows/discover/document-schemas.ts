import type * as z from 'zod';
import { auditSchema } from '../../change-audit/audit.js';
import { workerEnvelopeSchema } from '../../change-audit/claim.js';
import { packageSchema } from '../../execution-package/package.js';
import { planSchema } from '../../execution-package/plan.js';
import { metricsSchema } from '../../gates/metrics.js';
import { gateReportSchema } from '../../gates/report.js';
import { anyEnvelopeSchema } from '../../integrity/envelope.js';
import { gateBindingSchema } from '../../packs/binding.js';
import { gatePackSchema } from '../../packs/pack.js';
import { policySchema } from '../../policy/policy.js';
import { benchmarkPlanSchema } from '../../qualification/benchmark.js';
import { calibrationSchema, loadSchema } from '../../qualification/gate-artifacts.js';
import { qualificationSchema } from '../../qualification/record.js';
import { releaseSchema } from '../../qualification/release.js';
import { decisionBindingSchema, rulesetResultSchema, rulesetSchema } from '../../sensitivity/decision.js';
import { sensitivityPlanSchema } from '../../sensitivity/plan.js';
import { sensitivityReportSchema } from '../../sensitivity/report-schema.js';
import { approvalSchema } from '../../verdict/approvals.js';
import { evaluationSchema } from '../../verdict/evaluation.js';
import { manifestSchema } from '../../workspace/governance/pack-files.js';

/** Each document's one schema, by the name of its file in `schemas/`. */
export const DOCUMENT_SCHEMAS: Record<string, z.ZodType> = {
  policy: policySchema,
  GatePack: gatePackSchema,
  GateBinding: gateBindingSchema,
  GateReport: gateReportSchema,
  metrics: metricsSchema,
  'bundle-manifest': manifestSchema,
  envelope: anyEnvelopeSchema,
  evaluation: evaluationSchema,
  approval: approvalSchema,
  'package-plan': planSchema,
  'execution-package': packageSchema,
  'worker-envelope': workerEnvelopeSchema,
  audit: auditSchema,
  DecisionRuleset: rulesetSchema,
  DecisionBinding: decisionBindingSchema,
  RulesetResult: rulesetResultSchema,
  'sensitivity-plan': sensitivityPlanSchema,
  'sensitivity-report': sensitivityReportSchema,
  qualification: qualificationSchema,
  release: releaseSchema,
  'decision-binary-benchmark-plan': benchmarkPlanSchema,
  'decision-calibration-artifact': calibrationSchema,
  'decision-load-result': loadSchema,
};
