import { auditChange } from './audit-change.js';
import { beginChange } from './begin-change.js';
import { buildExecutionPackage } from './build-execution-package.js';
import { discoverGatePacks } from './discover-gate-packs.js';
import { evaluateGates } from './evaluate-gates.js';
import { inspectEvidence } from './inspect-evidence.js';
import { planSampleSize } from './plan-sample-size.js';
import { readReport } from './read-report.js';
import { resolveBinding } from './resolve-binding.js';
import { runQualification } from './run-qualification.js';
import { runSensitivityReplay } from './run-sensitivity-replay.js';
import { summarizeRelease } from './summarize-release.js';
import { validateDocument } from './validate-document.js';
import { verifyExecutionPackage } from './verify-execution-package.js';
import { verifyReport } from './verify-report.js';

// Handlers import their workflow when first called, so that the server lists its tools without loading an engine.
export const TOOLS = [
  discoverGatePacks,
  validateDocument,
  inspectEvidence,
  resolveBinding,
  evaluateGates,
  readReport,
  verifyReport,
  planSampleSize,
  runSensitivityReplay,
  buildExecutionPackage,
  verifyExecutionPackage,
  beginChange,
  auditChange,
  runQualification,
  summarizeRelease,
];
