import pg from 'pg';
import { codeOf, GatewrightError, refuse } from '../core/errors.js';
import { own } from '../core/json.js';
import type { Backend } from './backend.js';
import { ASIDE, asideKey } from './backend.js';
import { entriesTable } from './postgres-schema.js';

/** By the driver's code: the failures that waiting will not cure. */
const LASTING_FAILURES = {
  '28P01': 'refused the login. Check the user and password in the connection string',
  '25006': 'is read-only. Connect to the primary, as a user who may write',
  '22P05': 'has an encoding that cannot hold this text. Use a database that was made with ENCODING UTF8',
  '57014': 'took too long, and the statement was cancelled. Look for a lock on the table gatewright_entries',
  '3D000': 'has no database of that name. Create it, or correct the connection string',
  '42501':
    'denied access. The user needs CREATE on first use, and USAGE of that schema, SELECT and INSERT after that, and DELETE to repair or prune',
  '28000': 'refused the login. Check the user, and whether the server requires TLS (sslmode=verify-full)',
  ENOENT: 'needs a certificate file that is not there. Correct sslrootcert, sslcert or sslkey',
  ERR_TLS_CERT_ALTNAME_INVALID: 'has a TLS certificate for another host name. Use the name that the certificate has',
  CERT_HAS_EXPIRED: 'has a TLS certificate that has expired. Renew it',
  ERR_INVALID_URL: 'has a malformed connection string. Percent-encode the password',
};

function failureOf(error: unknown, code: string): string {
  const lasting = own(LASTING_FAILURES, code);
  if (lasting) return lasting;
  if (/CERT|UNABLE_TO_VERIFY/.test(code))
    return 'has a TLS certificate that is not trusted here. Add sslrootcert=FILE with its authority, or sslmode=no-verify to encrypt without checking';
  if (/^ERR_(SSL|TLS|OSSL)|^EPROTO$/.test(code))
    return 'could not agree on TLS. Check sslmode and the certificate files in the connection string';
  if (String(error).includes('password must be'))
    return 'asks for a password. Put it in the connection string, or in PGPASSWORD';
  if (String(error).includes('does not support SSL'))
    return 'does not offer TLS. Turn it on there, or use sslmode=disable';
  if (String(error).includes('sslrootcert')) return 'needs sslrootcert=FILE for this sslmode';
  return 'did not answer. Try again when it is back';
}

/** The driver takes these modes for `verify-full`, and prints a warning that a later version will not. We fix that meaning. */
const withStrictTls = (url: string) =>
  url.includes('uselibpqcompat=true')
    ? url
    : url.replace(/([?&]sslmode=)(prefer|require|verify-ca)(?=&|$)/g, '$1verify-full');

/** A store on another host gets verified TLS, unless its URL says otherwise. */
export function withDefaultTls(url: string, defaultHost = 'localhost'): string {
  const written = /[?&]host=([^&]*)/.exec(url)?.[1] ?? /^[^/]*\/\/(?:[^/?]*@)?(\[[^\]]*\]|[^:/?]*)/.exec(url)?.[1];
  const isHere = /^(localhost$|127\.[\d.]+$|\[?::1\]?$|\/|%2F)/i.test(written || defaultHost);
  return isHere || /[?&]ssl(mode)?=/.test(url) ? url : `${url}${url.includes('?') ? '&' : '?'}sslmode=verify-full`;
}

/** The driver reads this variable's siblings, but not this one. */
export const withRootCertificate = (url: string, file: string | undefined): string =>
  file && file !== 'system' && /[?&]sslmode=(?!disable)/.test(url) && !/[?&]sslrootcert=/.test(url)
    ? `${url}&sslrootcert=${encodeURIComponent(file)}`
    : url;

/** Racing writers must see what the first of them wrote. The server gives up a little before we do. */
const SETTINGS = "SET default_transaction_isolation = 'read committed'; SET statement_timeout = '14s'";

export function postgresBackend(connectionString: string, workspace: string): Backend {
  const { PGHOST, PGSSLROOTCERT, PGOPTIONS } = process.env;
  const pool = new pg.Pool({
    connectionString: withRootCertificate(withStrictTls(withDefaultTls(connectionString, PGHOST)), PGSSLROOTCERT),
    onConnect: (client) => client.query(SETTINGS),
    max: 4,
    connectionTimeoutMillis: 5_000,
    query_timeout: 15_000,
    allowExitOnIdle: true,
  });
  // An idle connection that breaks is dropped by the pool, and the next query opens another.
  pool.on('error', () => undefined);
  let ready: Promise<string> | undefined;

  /** `$table` in a statement stands for the table of entries, with its schema. */
  async function column(statement: string, ...values: unknown[]): Promise<string[]> {
    try {
      ready ??= entriesTable(pool, `${connectionString}${PGOPTIONS}`.includes('search_path'));
      const text = statement.split('$table').join(await ready);
      return (await pool.query<[string]>({ text, values: [workspace, ...values], rowMode: 'array' })).rows.map(
        ([value]) => value,
      );
    } catch (error) {
      ready = undefined;
      if (error instanceof GatewrightError) throw error;
      // The driver's message can hold the host or the user, so only its code is shown.
      const code = codeOf(error) ?? 'connection lost';
      const failure = failureOf(error, code);
      return refuse('store-unavailable', `There is no verdict: the PostgreSQL store ${failure} (${code}).`);
    }
  }

  const get = async (space: string, key: string) =>
    (await column('SELECT body FROM $table WHERE workspace = $1 AND space = $2 AND key = $3', space, key))[0];
  return {
    get,
    async put(space, key, text) {
      const inserted = await column(
        'INSERT INTO $table VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING key',
        space,
        key,
        text,
      );
      return inserted.length > 0
        ? text
        : ((await get(space, key)) ??
            refuse('store-corrupt', 'An entry was removed from the store while it was in use.'));
    },
    keys: (space, { prefix = '', most } = {}) =>
      column(
        'SELECT key FROM $table WHERE workspace = $1 AND space = $2 AND starts_with(key, $3) ORDER BY key LIMIT $4',
        space,
        prefix,
        most ?? null,
      ),
    spaces: () => column('SELECT DISTINCT space COLLATE "C" FROM $table WHERE workspace = $1 ORDER BY 1'),
    async remove(space, key) {
      await column('DELETE FROM $table WHERE workspace = $1 AND space = $2 AND key = $3', space, key);
    },
    async setAside(space, key) {
      await column(
        'INSERT INTO $table SELECT workspace, $4, $5, body FROM $table WHERE workspace = $1 AND space = $2 AND key = $3',
        space,
        key,
        ASIDE + space,
        asideKey(key),
      );
      await this.remove(space, key);
    },
    nameOf: (space, key) => `${space}/${key} in the table gatewright_entries`,
    close: () => pool.end(),
  };
}
