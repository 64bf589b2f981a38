import type { Kysely } from 'kysely';
import type { Tables } from './tables.js';

/** A connection pool or a transaction. */
export type Queries = Kysely<Tables>;

/** All that differs between SQLite and PostgreSQL. */
export type Database = {
  /** For reading. Every change goes through `write`. */
  queries: Queries;
  bytesType: 'blob' | 'bytea';
  /**
   * Runs a transaction while no other runs for the same feature, in any process. Each takes this
   * one lock before anything else, so none can deadlock and they commit in the order they ran.
   */
  write<T>(featureId: string, work: (transaction: Queries) => Promise<T>): Promise<T>;
};

export const now = () => new Date().toISOString();

/** The drivers take bytes only as a Buffer. This one shares the array's memory. */
export function toBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
