import type { Hash, Sha } from '../domain/names.js';
import { digest } from './blobs.js';
import { type Database, toBuffer } from './database.js';

/** Which receipt, itself a blob, answers for a run of a check. */
export function createReceipts({ queries, write }: Database) {
  return {
    async find(featureId: string, key: string): Promise<Hash | undefined> {
      const row = await queries
        .selectFrom('receipts')
        .select('hash')
        .where('feature_id', '=', featureId)
        .where('key', '=', digest(key))
        .executeTakeFirst();
      return row?.hash;
    },

    async save(featureId: string, key: string, hash: Hash): Promise<void> {
      await write(featureId, (transaction) =>
        transaction
          .insertInto('receipts')
          .values({ feature_id: featureId, key: digest(key), hash })
          .onConflict((conflict) => conflict.columns(['feature_id', 'key']).doUpdateSet({ hash }))
          .execute(),
      );
    },

    async forget(featureId: string): Promise<void> {
      await write(featureId, (transaction) =>
        transaction.deleteFrom('receipts').where('feature_id', '=', featureId).execute(),
      );
    },
  };
}

/** A commit with the git objects that its parents lack. */
type Bundle = { sha: Sha; parents: Sha[]; pack: Uint8Array };

export function createBundles({ queries, write }: Database) {
  return {
    async put(featureId: string, { sha, parents, pack }: Bundle): Promise<void> {
      const content = { parents: JSON.stringify(parents), pack: toBuffer(pack) };
      await write(featureId, (transaction) =>
        transaction
          .insertInto('bundles')
          .values({ feature_id: featureId, sha, ...content })
          .onConflict((conflict) => conflict.doNothing())
          .execute(),
      );
    },

    async get(featureId: string, sha: Sha): Promise<Bundle | undefined> {
      const row = await queries
        .selectFrom('bundles')
        .select(['parents', 'pack'])
        .where('feature_id', '=', featureId)
        .where('sha', '=', sha)
        .executeTakeFirst();
      return row && { sha, parents: JSON.parse(row.parents), pack: row.pack };
    },
  };
}

/** Small named values that let an operation recognise what an earlier run of it did. */
export function createMarks({ queries, write }: Database) {
  async function put(
    featureId: string,
    name: string,
    value: string,
    winner: 'marks.value' | 'excluded.value',
  ): Promise<string> {
    const row = await write(featureId, (transaction) =>
      transaction
        .insertInto('marks')
        .values({ feature_id: featureId, key: digest(name), value: JSON.stringify(value) })
        .onConflict((conflict) =>
          conflict
            .columns(['feature_id', 'key'])
            .doUpdateSet((row) => ({ value: row.ref(winner) })),
        )
        .returning('value')
        .executeTakeFirstOrThrow(),
    );
    return JSON.parse(row.value);
  }

  return {
    async get(featureId: string, name: string): Promise<string | undefined> {
      const row = await queries
        .selectFrom('marks')
        .select('value')
        .where('feature_id', '=', featureId)
        .where('key', '=', digest(name))
        .executeTakeFirst();
      return row && JSON.parse(row.value);
    },

    async set(featureId: string, name: string, value: string): Promise<void> {
      await put(featureId, name, value, 'excluded.value');
    },

    /** The first writer wins. Returns the value that is kept. */
    claim: (featureId: string, name: string, value: string) =>
      put(featureId, name, value, 'marks.value'),
  };
}
