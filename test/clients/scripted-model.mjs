// Runs a real client against a model that follows a script, and prints what each side saw. It is started in a network
// namespace of its own, with the client's name, a plan as JSON, and the client's command.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const [client, plan, ...command] = process.argv.slice(2);
const { port, steps } = JSON.parse(plan);
const requests = [];
let idled = 0;

const events = (list) =>
  list.map((event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`).join('');

const WIRES = {
  codex({ tool, says }, id) {
    const item = says
      ? { type: 'message', role: 'assistant', id, content: [{ type: 'output_text', text: says }] }
      : {
          type: 'function_call',
          call_id: id,
          ...(tool
            ? { namespace: 'mcp__gatewright', name: tool, arguments: '{}' }
            : { name: 'update_plan', arguments: '{"plan":[]}' }),
        };
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return events([
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id, usage } },
    ]);
  },
  gemini({ tool, says }) {
    const part = tool ? { functionCall: { name: `mcp_gatewright_${tool}`, args: {} } } : { text: says ?? 'Wait.' };
    return events([{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }]);
  },
};

/** The model makes the agent's edits itself. It idles until the client has listed our tools. */
async function stepFor(body) {
  if (!JSON.parse(body).tools?.length) return { says: 'A title' };
  if (!body.includes('evaluate_gates') && idled++ < 20) return sleep(500, {});
  requests.push(body);
  const step = steps.shift() ?? { says: 'Done.' };
  for (const [path, from, to] of step.edits ?? []) writeFileSync(path, readFileSync(path, 'utf8').replace(from, to));
  return step;
}

execFileSync('python3', [
  '-c',
  "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 0x41))",
]);
const server = createServer(async (request, response) => {
  const step = await stepFor((await text(request)) || '{}');
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .end(WIRES[client](step, `r${requests.length}x${idled}`));
});
await once(server.listen(port, '127.0.0.1'), 'listening');
const child = spawn(command[0], command.slice(1), { stdio: ['ignore', 'pipe', 'pipe'], timeout: 300_000 });
const printed = (await Promise.all([text(child.stdout), text(child.stderr)])).join('\n');
process.stdout.write(JSON.stringify({ requests, printed }), () => process.exit());
