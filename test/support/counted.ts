import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { nodeCommand, PASSING, Project, scratch } from './project.js';

/** A project whose one test passes while `src/app.js` has 42 in it, and which counts how often that test has run. */
export function countedProject(policy = {}, files = {}) {
  const counter = join(scratch(), 'runs');
  const script = `fs.appendFileSync(${JSON.stringify(counter)}, 'x');
    const failure = fs.readFileSync('src/app.js', 'utf8').includes('42') ? '' : '<failure message="expected 42, got less">at test/app.test.js:7</failure>';
    fs.writeFileSync('junit.xml', '<testsuite><testcase name="answers: 100%, really">' + failure + '</testcase></testsuite>');`;
  const whole = {
    ...PASSING,
    protect: ['gold'],
    commands: { test: nodeCommand(script, ['junit.xml']) },
    evidence: { tests: { run: ['test'] } },
    ...policy,
  };
  const project = Project.create({
    'gatewright.yaml': whole,
    'gold/labels.txt': 'one',
    '.gitignore': 'junit.xml\n',
    ...files,
  });
  return { project, policy: whole, runs: () => (existsSync(counter) ? readFileSync(counter).length : 0) };
}
