import { mkdir, open } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CompiledQuery,
  type DatabaseConnection,
  Kysely,
  type QueryResult,
  SqliteDialect,
  type SqliteDialectConfig,
  SqliteDriver,
  sql,
} from 'kysely';
import Libsql from 'libsql';
import { OutageError } from '../domain/errors.js';
import type { Database } from './database.js';
import type { Tables } from './tables.js';

const DATABASE_FILE = 'breakwater.db';

/** SQLite waits with the event loop blocked, so it waits briefly and we wait the rest. */
const BUSY_TIMEOUT_MS = 5;
const BUSY_PAUSE_MS = 2;
const BUSY_MAX_MS = 30_000;

export async function openSqlite(home: string): Promise<Database> {
  const path = join(home, DATABASE_FILE);
  await mkdir(home, { recursive: true, mode: 0o700 });
  await createPrivateFile(path);
  const queries = new Kysely<Tables>({ dialect: libsqlDialect(path) });
  try {
    await sql`pragma journal_mode = wal`.execute(queries);
    await sql`pragma synchronous = full`.execute(queries);
  } catch (error) {
    await queries.destroy();
    throw new Error(`Cannot open the database ${path}: ${String(error)}`, { cause: error });
  }
  return {
    queries,
    bytesType: 'blob',
    write: (_featureId, work) => queries.transaction().execute(work),
  };
}

/**
 * SQLite gives its side files the database's mode. An existing file is not opened, because
 * closing it would drop the locks that another connection of this process holds on it.
 */
async function createPrivateFile(path: string): Promise<void> {
  try {
    await (await open(path, 'wx', 0o600)).close();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

function libsqlDialect(path: string): SqliteDialect {
  const connection = new Libsql(path);
  connection.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
  const config = { database: connection as SqliteDialectConfig['database'] };
  const dialect = new SqliteDialect(config);
  dialect.createDriver = () => new LibsqlDriver(config);
  return dialect;
}

class LibsqlDriver extends SqliteDriver {
  override async acquireConnection(): Promise<DatabaseConnection> {
    const connection = await super.acquireConnection();
    return {
      executeQuery: async <Row>(query: CompiledQuery) =>
        withBuffers(await whenUnlocked(() => connection.executeQuery<Row>(query))),
      streamQuery: (query, chunkSize) => connection.streamQuery(query, chunkSize),
    };
  }

  /** Two transactions that begin by reading could not both go on to write. */
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

async function whenUnlocked<T>(execute: () => Promise<T>): Promise<T> {
  const deadline = Date.now() + BUSY_MAX_MS;
  while (Date.now() < deadline) {
    try {
      return await execute();
    } catch (error) {
      if (!(error as { code?: string }).code?.startsWith('SQLITE_BUSY')) throw error;
      await sleep(BUSY_PAUSE_MS);
    }
  }
  throw new OutageError('Another process keeps the database locked.', BUSY_MAX_MS);
}

function withBuffers<Row>(result: QueryResult<Row>): QueryResult<Row> {
  for (const row of result.rows as Record<string, unknown>[]) {
    for (const [column, value] of Object.entries(row)) {
      if (value instanceof ArrayBuffer) row[column] = Buffer.from(value);
    }
  }
  return result;
}
