import type { Format } from './format.js';
import { cargoTest } from './readers/cargo-test.js';
import { checkstyle } from './readers/checkstyle.js';
import { cobertura } from './readers/cobertura.js';
import { ctrf } from './readers/ctrf.js';
import { deepEval } from './readers/deepeval.js';
import { evalRows } from './readers/eval-rows.js';
import { goCover } from './readers/go-cover.js';
import { goTest } from './readers/go-test.js';
import { helm } from './readers/helm.js';
import { inspect } from './readers/inspect.js';
import { jacoco } from './readers/jacoco.js';
import { jestJson } from './readers/jest-json.js';
import { junit } from './readers/junit.js';
import { lcov } from './readers/lcov.js';
import { lmEvalRows, lmEvalSummary } from './readers/lm-eval.js';
import { minitest } from './readers/minitest.js';
import { pit } from './readers/pit.js';
import { promptfoo, promptfooRows } from './readers/promptfoo.js';
import { providerRows } from './readers/provider-rows.js';
import { rspec } from './readers/rspec.js';
import { sarif } from './readers/sarif.js';
import { simpleCov } from './readers/simplecov.js';
import { stryker } from './readers/stryker.js';
import { instanceList, swebench } from './readers/swebench.js';
import { tap } from './readers/tap.js';
import { trx } from './readers/trx.js';
import { unittest } from './readers/unittest.js';

/** Every result format. Of two with one shape, the earlier is tried first. */
export const FORMATS: readonly Format[] = [
  junit,
  trx,
  cobertura,
  jacoco,
  lcov,
  goCover,
  checkstyle,
  pit,
  goTest,
  cargoTest,
  minitest,
  tap,
  unittest,
  instanceList,
  sarif,
  ctrf,
  jestJson,
  rspec,
  stryker,
  simpleCov,
  inspect,
  promptfoo,
  deepEval,
  helm,
  swebench,
  lmEvalSummary,
  promptfooRows,
  lmEvalRows,
  providerRows,
  evalRows,
];
