const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

export const CLIENTS = {
  claude: (args: string[]) => ['.mcp.json', json({ mcpServers: { gatewright: { command: 'node', args } } })],
  cursor: (args: string[]) => ['.cursor/mcp.json', json({ mcpServers: { gatewright: { command: 'node', args } } })],
  vscode: (args: string[]) => [
    '.vscode/mcp.json',
    json({ servers: { gatewright: { type: 'stdio', command: 'node', args } } }),
  ],
  codex: (args: string[]) => [
    '.codex/config.toml',
    `[mcp_servers.gatewright]\ncommand = "node"\nargs = ${JSON.stringify(args)}\n`,
  ],
} satisfies Record<string, (args: string[]) => [path: string, content: string]>;
