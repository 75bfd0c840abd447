import { once } from 'node:events';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { refuse } from '../core/errors.js';
import type { Tool } from '../core/tool.js';
import type { Call } from '../workspace/call.js';
import { addCommand, type SharedFlags, settingsFrom, type Terminal, withSharedFlags } from './terminal.js';

const VERDICT_TOOLS = ['evaluate_gates', 'read_report'];

export function addServeCommand(program: Command, tools: readonly Tool<Call>[], terminal: Terminal): void {
  withSharedFlags(
    addCommand(
      program,
      'serve',
      'Run the MCP server, on stdio or on loopback HTTP.',
      'gatewright serve --root ~/shop-api --allow-commands',
    )
      .option('--http', 'serve Streamable HTTP on 127.0.0.1')
      .addOption(
        new Option('--tools <set>', '"verdict" offers only what a coding agent needs')
          .choices(['all', 'verdict'])
          .default('all'),
      )
      .option('--port <port>', 'the HTTP port; 0 takes a free one', Number, 7423)
      .option(
        '--pending-after <seconds>',
        'how long a call that runs commands waits before it answers "pending"',
        Number,
        45,
      ),
  ).action(
    async (
      flags: SharedFlags & { http?: boolean; port: number; pendingAfter: number; tools: string },
      command: Command,
    ) => {
      if (!flags.http && command.getOptionValueSource('port') === 'cli')
        refuse('arguments-invalid', '--port needs --http.');
      if (!(flags.pendingAfter > 0))
        refuse('arguments-invalid', '--pending-after must be a positive number of seconds.');
      if (!Number.isInteger(flags.port) || flags.port < 0 || flags.port > 65_535)
        refuse('arguments-invalid', '--port must be from 0 to 65535.');
      const opening = import('../workspace/session.js').then(({ Session }) => Session.open(settingsFrom(flags)));
      const serving = async () => {
        const session = await opening;
        if (session.trustsItsStart)
          (await import('../workspace/repository/local-base.js')).rememberBase(session, session.git?.refs.head);
        const offered = tools.filter(({ name }) => flags.tools === 'all' || VERDICT_TOOLS.includes(name));
        return { tools: offered, session, patienceMs: flags.pendingAfter * 1000 };
      };
      if (flags.http) {
        const [{ serveOverHttp }, ready] = await Promise.all([import('../mcp/http.js'), serving()]);
        const { tokenFromFile } = await import('../host/keys.js');
        const given = process.env.GATEWRIGHT_HTTP_TOKEN?.trim();
        const file = join(ready.session.localState, 'http-token');
        const { url, server } = await serveOverHttp(ready, flags.port, given || tokenFromFile(file));
        terminal.stderr.write(
          `Gatewright is listening on ${url}\nClients send the bearer token that is in ${given ? 'GATEWRIGHT_HTTP_TOKEN' : file}.\n`,
        );
        await once(server, 'close');
      } else {
        const [{ serveOverStdio }, ready] = await Promise.all([import('../mcp/stdio.js'), serving()]);
        await serveOverStdio(ready);
      }
    },
  );
}
