import { execFile, execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import { Client as Client2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as Stdio2 } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { expect, onTestFinished, vi } from 'vitest';
import { runCli } from '../../src/cli/program.js';
import { createServer } from '../../src/mcp/server.js';
import { Session } from '../../src/workspace/session.js';
import { TOOLS } from '../../tools/index.js';

export const MAIN = resolve('dist/main.js');

/** Reference data that cannot be shipped. Tests that need it skip without it, except in CI. */
export const dataPath = (...parts) => resolve(process.env.GATEWRIGHT_TEST_DATA ?? '../shared/data', ...parts);
export const noData = !existsSync(dataPath()) && !process.env.GATEWRIGHT_REQUIRE_TEST_DATA;

export function scratch() {
  const folder = mkdtempSync(join(realpathSync(tmpdir()), 'gatewright-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** JSONL rows item-0 … item-(n-1), of which the first `passed` pass. */
export const evalRows = (passed, n, extra = (_index) => ({})) =>
  Array.from(
    { length: n },
    (_, at) => `${JSON.stringify({ id: `item-${at}`, passed: at < passed, ...extra(at) })}\n`,
  ).join('');

/** A JUnit file from `{ name: 'passed' | 'failure' | 'error' | 'skipped' }`. */
export const junit = (cases) =>
  `<testsuite name="suite">${Object.entries(cases)
    .map(([name, status]) => `<testcase name="${name}">${status === 'passed' ? '' : `<${status}/>`}</testcase>`)
    .join('')}</testsuite>`;

function agentOn(client) {
  onTestFinished(() => client.close());
  // The client's own limit of a minute would make a test depend on the speed of the machine.
  const raw = (name, args = {}) => client.callTool({ name, arguments: args }, undefined, { timeout: 900_000 });
  return {
    client,
    raw,
    /** The structured result of a call that must not be refused. */
    async call(name, args = {}) {
      const result = await raw(name, args);
      expect(result.isError, result.content[0].text).toBeFalsy();
      expect(Buffer.byteLength(result.content[0].text)).toBeLessThan(8000);
      expect(Buffer.byteLength(JSON.stringify(result.structuredContent))).toBeLessThan(8000);
      return result.structuredContent;
    },
    /** The `code: message` of a call that must be refused. */
    async refusal(name, args = {}) {
      const result = await raw(name, args);
      expect(result.isError, result.content[0].text).toBe(true);
      return result.content[0].text;
    },
  };
}

/** A scratch git repository with a state folder of its own. `out/` is ignored, for result files. */
export class Project {
  home = scratch();
  root = join(this.home, 'repo');
  state = join(this.home, 'state');

  /** Commits `files`, over a copy of the folder `from` if given. */
  static create(files = {}, from = undefined) {
    const project = new Project();
    mkdirSync(project.root);
    project.git('init', '-q', '-b', 'main');
    project.write({ '.gitignore': 'out/\n', 'src/app.js': 'export const answer = 42;\n' });
    if (from) cpSync(from, project.root, { recursive: true });
    project.write(files).commit();
    return project;
  }

  /** A clone with an empty store and its own key, whose trusted commit is this project's main. */
  clone(...flags) {
    const project = new Project();
    execFileSync('git', ['clone', '-q', ...flags, `file://${this.root}`, project.root]);
    return project;
  }

  /** A linked worktree on a new branch, with the same store. */
  worktree(path = '../work') {
    this.git('worktree', 'add', '-q', '-b', basename(path), path);
    return Object.assign(new Project(), { root: join(this.root, path), state: this.state });
  }

  git(...args) {
    return execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args], {
      cwd: this.root,
      encoding: 'utf8',
      stdio: 'pipe',
    }).trim();
  }

  /** Text and bytes are written as they are, other values as JSON (which is YAML too), and null deletes. */
  write(files) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      if (content === null) rmSync(join(this.root, path), { recursive: true, force: true });
      else
        writeFileSync(
          join(this.root, path),
          typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content),
        );
    }
    return this;
  }

  read(path) {
    return readFileSync(join(this.root, path), 'utf8');
  }

  commit() {
    this.git('add', '-A');
    this.git('commit', '-q', '--allow-empty', '-m', 'Change');
    return this.git('rev-parse', 'HEAD');
  }

  /** A real client on a server in this process. */
  async connect({ patienceMs = 3_600_000, ...settings } = {}) {
    const session = await Session.open({
      root: this.root,
      state: this.state,
      allowCommands: true,
      unconfined: 'run',
      ...settings,
    });
    const [clientEnd, serverEnd] = InMemoryTransport.createLinkedPair();
    await createServer({ tools: TOOLS, session, patienceMs }).connect(serverEnd);
    const client = new Client({ name: 'test', version: '1.0.0' });
    await client.connect(clientEnd);
    await client.listTools();
    onTestFinished(() => session.close());
    return agentOn(client);
  }

  /** A real client on the built server over stdio: SDK 1, or SDK 2 on revision 2026-07-28. */
  async serve({ sdk = 1, flags = ['--allow-commands'], env = {}, main = MAIN } = {}) {
    const server = {
      command: process.execPath,
      args: [main, 'serve', '--root', this.root, '--state', this.state, ...flags],
      env,
    };
    const identity = { name: 'test', version: '1.0.0' };
    const client =
      sdk === 1 ? new Client(identity) : new Client2(identity, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
    await client.connect(sdk === 1 ? new StdioClientTransport(server) : new Stdio2(server));
    await client.listTools();
    return agentOn(client);
  }

  /** Runs the CLI in this process with `--json`. With `answer`, a person at a terminal types it. */
  async cli(args, { answer = undefined, shared = ['--root', this.root, '--state', this.state, '--json'] } = {}) {
    const [stdin, stdout, stderr] = [0, 1, 2].map(() =>
      Object.assign(new PassThrough({ highWaterMark: 2 ** 26 }), { isTTY: answer !== undefined }),
    );
    if (Array.isArray(answer)) {
      const write = stderr.write.bind(stderr);
      const lines = [...answer];
      // Each line is typed once it is asked for.
      stderr.write = (text) => {
        if (/[:\]] $/.test(text)) setImmediate(() => stdin.write(`${lines.shift() ?? ''}\n`));
        return write(text);
      };
    } else if (answer !== undefined) stdin.write(`${answer}\n`);
    const code = await runCli(TOOLS, [...args, ...shared], { stdin, stdout, stderr });
    return outcome(code, String(stdout.read() ?? ''), String(stderr.read() ?? ''));
  }

  /** Runs the built CLI as a process of its own, in the workspace. */
  spawn(args, { env = {}, cwd = '', node = [], user = {}, shared = ['--state', this.state, '--json'] } = {}) {
    return new Promise((done) => {
      execFile(
        process.execPath,
        [...node, MAIN, ...args, ...shared],
        { ...user, cwd: join(this.root, cwd), env: { ...process.env, ...env } },
        (error, stdout, stderr) => done(outcome(error?.code ?? 0, stdout, stderr)),
      );
    });
  }
}

const outcome = (code, stdout, stderr) => ({
  code,
  stdout,
  stderr,
  json: stdout.startsWith('{') ? JSON.parse(stdout) : undefined,
});

export const PASSING = { gates: { floors: [{ use: 'core:tests/passing' }] } };

/** A policy command that runs a script in Node. */
export const nodeCommand = (script, outputs = ['out/junit.xml']) => ({
  argv: [process.execPath, '-e', script],
  outputs,
});

/** A statement for such a script. */
export const writes = (path, text) =>
  `fs.mkdirSync(path.dirname('${path}'), { recursive: true }); fs.writeFileSync('${path}', ${JSON.stringify(text)});`;

/** Writes a passing result file, and asks for a verdict on it. */
export function judgeGreen(project, agent, args = {}) {
  project.write({ 'out/junit.xml': junit({ a: 'passed' }) });
  return agent.call('evaluate_gates', { evidence: ['out/junit.xml'], ...args });
}

export const soon = (check) => vi.waitFor(check, { timeout: 120_000, interval: 25 });
