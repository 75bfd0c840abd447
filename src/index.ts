export { GatewrightError } from './core/errors.js';
export type { Outcome } from './core/outcome.js';
export { BUILT_IN_PROVIDERS, GateRegistry } from './evidence/gate-registry.js';
export { buildExecutionPackage } from './execution-package/build.js';
export { derivePendingTasks } from './execution-package/graph.js';
export { verifyExecutionPackage } from './execution-package/verify.js';
export { evaluateGates, validateGateReport } from './gates/evaluate.js';
export { sealGateHoldout } from './gates/holdout.js';
export type { GateReport } from './gates/report.js';
export { sealUpstream } from './gates/upstream.js';
export { canonicalJson, digestOf } from './integrity/digest.js';
export { signerFromSeed, trustEntry } from './integrity/envelope.js';
export { authenticateRecord } from './integrity/signed-record.js';
export type { GateBinding } from './packs/binding.js';
export { applyGateExtends, composeGatePack } from './packs/compose.js';
export { expandFloorPacks, resolveProjectFloors } from './packs/floors.js';
export type { GatePack } from './packs/pack.js';
export { evaluatePredicate } from './packs/predicate.js';
export { resolveGateBinding } from './packs/resolve.js';
export {
  evaluateBinaryHeldout,
  evaluatePreregisteredBinaryBenchmark,
  freezeBinaryBenchmarkPlan,
  freezeQualificationSplit,
  verifyQualificationSplits,
} from './qualification/benchmark.js';
export {
  DECISION_GATE_SUITES,
  DERIVED_GATE_EVIDENCE,
  evaluateQualification,
  qualificationOutcomesDigest,
  validateCaseInventory,
} from './qualification/gates.js';
export { scanQualificationPrivacy, withQualificationPrivacyScan } from './qualification/privacy.js';
export { AIWG_DECISION_PROFILE } from './qualification/profile.js';
export {
  buildQualificationReleaseRecord,
  checkQualificationRelease,
  deriveCacheLayerPins,
  qualificationReleaseSummary,
} from './qualification/release-record.js';
export { applyAcceptance } from './sensitivity/acceptance.js';
export { QueryBudget as ProbeState } from './sensitivity/query-budget.js';
export type { SensitivityReport } from './sensitivity/report-schema.js';
export { composeRuleset } from './sensitivity/ruleset.js';
export { pairedMeanDifferenceBetting } from './stats/betting.js';
export { pairedMeanDifferenceBootstrap } from './stats/bootstrap.js';
export { boundedMeanInterval } from './stats/bounded-mean.js';
export {
  evaluateOrdinalHeldout,
  evaluateRankingHeldout,
  measureCategoricalDrift,
  measureLabelStability,
  measurePairedMovement,
} from './stats/heldout.js';
export { type Interval, PairedDifferenceError, spentLevel } from './stats/interval.js';
export { normalQuantile } from './stats/normal.js';
export { pairedBinaryDifferenceInterval, pairedNonInferiority } from './stats/paired.js';
export { clopperPearsonInterval, wilsonScoreInterval } from './stats/proportion.js';
export { pairedSampleSize, singleSampleSize } from './stats/sample-size.js';
export { captureQualificationLifetime } from './workflows/library/lifetime.js';
export {
  computeProviderMetrics,
  loadGateProvider,
  measureEvidence,
  shippedGatePacks,
} from './workflows/library/providers.js';
export { analyzeDecisionSensitivity } from './workflows/library/sensitivity.js';
export {
  evaluateExecutedQualification,
  verifyQualificationArtifacts,
  verifyQualificationGateArtifacts,
} from './workflows/qualify/artifacts.js';
export { executeAndEvaluateQualification, executeQualificationPlan } from './workflows/qualify/runner.js';
