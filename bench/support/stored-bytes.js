import { statSync } from 'node:fs';
import Libsql from 'libsql';

/** The size of a SQLite database once its write-ahead log is folded in, schema and indexes too. */
export function storedBytes(path) {
  const database = new Libsql(path);
  database.exec('pragma wal_checkpoint(truncate)');
  database.close();
  return statSync(path).size;
}
