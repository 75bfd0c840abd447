import pg from 'pg';
import { refuse } from '../core/errors.js';
import { quoteSome } from '../core/text.js';

/** Applied in order and never edited. A database's version is the number that it has had. */
const MIGRATIONS = [
  (schema: string) => `CREATE TABLE ${schema}.gatewright_entries (
     workspace text NOT NULL, space text NOT NULL, key text COLLATE "C" NOT NULL, body text NOT NULL,
     PRIMARY KEY (workspace, space, key))`,
];
const MIGRATION_LOCK = 0x67617465;

const STORES = `SELECT nspname AS name, pg_table_is_visible(pg_class.oid) AS "isOnPath"
  FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE relname = 'gatewright_migrations'`;
const FOR_A_NEW_STORE = `SELECT coalesce(
  (SELECT nspname FROM pg_namespace WHERE nspname = 'public' AND has_schema_privilege(oid, 'CREATE') AND NOT $1),
  current_schema(), 'public') AS name`;

/** The schema of the store on the role's search path, or else of the database's only one, whichever role made it. */
async function existingSchema(client: pg.PoolClient, namesItsPath: boolean): Promise<string | undefined> {
  const { rows } = await client.query<{ name: string; isOnPath: boolean }>(STORES);
  const onPath = rows.find(({ isOnPath }) => isOnPath);
  if (onPath || namesItsPath) return onPath?.name;
  if (rows.length > 1)
    refuse(
      'store-unavailable',
      `There is no verdict: the database has a store in each of the schemas ${quoteSome(rows.map(({ name }) => name))}. Add options=-csearch_path=SCHEMA to the connection string.`,
    );
  return rows[0]?.name;
}

/** Finds the store, or makes it, brings it up to date, and gives the full name of its table. */
export async function entriesTable(pool: pg.Pool, namesItsPath: boolean): Promise<string> {
  const client = await pool.connect();
  client.on('error', () => undefined);
  try {
    await client.query('BEGIN');
    await client.query('SELECT pg_advisory_xact_lock($1)', [MIGRATION_LOCK]);
    // Asking first lets a role that may only read and insert use a database that is already set up.
    const known = await existingSchema(client, namesItsPath);
    const name = known ?? (await client.query<{ name: string }>(FOR_A_NEW_STORE, [namesItsPath])).rows[0]?.name;
    const schema = pg.escapeIdentifier(name ?? '');
    const versions = `${schema}.gatewright_migrations`;
    if (!known)
      await client.query(
        `CREATE TABLE ${versions} (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())`,
      );
    const version =
      (await client.query<{ version: number | null }>(`SELECT max(version) AS version FROM ${versions}`)).rows[0]
        ?.version ?? 0;
    if (version > MIGRATIONS.length)
      refuse(
        'format-unsupported',
        `The database has schema version ${version}, and this release knows ${MIGRATIONS.length}. Upgrade Gatewright.`,
      );
    for (const [at, statement] of [...MIGRATIONS.entries()].slice(version)) {
      await client.query(statement(schema));
      await client.query(`INSERT INTO ${versions} (version) VALUES ($1)`, [at + 1]);
    }
    await client.query('COMMIT');
    return `${schema}.gatewright_entries`;
  } finally {
    // Discarding the connection also rolls back a migration that failed.
    client.release(true);
  }
}
