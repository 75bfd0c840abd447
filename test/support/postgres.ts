import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';

const BIN = process.env.GATEWRIGHT_TEST_PG_BIN;
export const noPostgres = !BIN;
export const PASSWORD = 'throwaway-password';

const run = promisify(execFile);

async function freePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}

/** A throwaway cluster on loopback. PostgreSQL will not run as root, so root runs it as the user postgres. */
export async function startCluster() {
  const folder = mkdtempSync(join(tmpdir(), 'gatewright-pg-'));
  const asRoot = process.getuid() === 0;
  const tool = (name, ...args) => {
    const [program, ...rest] = [...(asRoot ? ['runuser', '-u', 'postgres', '--'] : []), join(BIN, name), ...args];
    return run(program, rest, { cwd: folder });
  };
  writeFileSync(join(folder, 'password'), PASSWORD);
  if (asRoot) await run('chown', ['-R', 'postgres', folder]);
  await tool(
    'initdb',
    '-D',
    'data',
    '-U',
    'team',
    '--pwfile=password',
    '-A',
    'password',
    '-E',
    'UTF8',
    '--no-locale',
    '-N',
  );
  const port = await freePort();
  const options = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off`;
  const urlOf = (database) => `postgres://team:${PASSWORD}@127.0.0.1:${port}/${database}`;
  let databases = 0;
  const cluster = {
    start: () => tool('pg_ctl', '-D', 'data', '-l', 'log', '-o', options, '-w', 'start'),
    stop: () => tool('pg_ctl', '-D', 'data', '-m', 'fast', '-w', 'stop'),
    /** Turns TLS on with a self-signed certificate for another name, and gives that file. */
    async startTls() {
      const files = ['-keyout', 'data/server.key', '-out', 'data/server.crt'];
      await run('openssl', ['req', '-x509', '-nodes', '-newkey', 'rsa:2048', '-subj', '/CN=db.invalid', ...files], {
        cwd: folder,
      });
      if (asRoot) await run('chown', ['-R', 'postgres', folder]);
      await cluster.query(urlOf('postgres'), 'ALTER SYSTEM SET ssl = on');
      await tool('pg_ctl', '-D', 'data', 'reload');
      return join(folder, 'data/server.crt');
    },
    async query(url, text) {
      const client = new pg.Client(url);
      await client.connect();
      return (await client.query(text).finally(() => client.end())).rows;
    },
    /** The connection string of a new, empty database. */
    async database() {
      const name = `store_${++databases}`;
      await cluster.query(urlOf('postgres'), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    remove: () => cluster.stop().finally(() => rmSync(folder, { recursive: true, force: true })),
  };
  await cluster.start();
  return cluster;
}
