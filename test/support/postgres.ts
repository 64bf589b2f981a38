import { execFile, execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { available, findProgram } from './optional.js';

const DEBIAN_VERSIONS = '/usr/lib/postgresql';
const USER = 'breakwater';

export function hasPostgres() {
  return available('PostgreSQL', findPrograms() !== undefined);
}

/** A throwaway server on a free port. `close` ends it and deletes its data. */
export async function startPostgres() {
  const programs = findPrograms();
  const directory = mkdtempSync(join(tmpdir(), 'breakwater-postgres-'));
  const data = join(directory, 'data');
  const port = await freePort();
  const account = unprivilegedAccount();
  if (account) chownSync(directory, account.uid, account.gid);

  const run = (program, ...args) =>
    promisify(execFile)(join(programs, program), ['--pgdata', data, ...args], {
      ...account,
      cwd: directory,
    });
  const options = `-h 127.0.0.1 -p ${port} -c unix_socket_directories= -c fsync=off`;
  const start = () => run('pg_ctl', 'start', '--log', join(directory, 'log'), '-o', options);
  /** As abrupt as a crash: connections are cut, and the next start recovers from the log. */
  const stop = () => run('pg_ctl', 'stop', '--mode', 'immediate');
  const urlOf = (database) => `postgres://${USER}@127.0.0.1:${port}/${database}`;

  await run('initdb', '--username', USER, '--auth=trust', '--no-sync', '--no-locale', '-E', 'UTF8');
  await start();

  return {
    url: urlOf('postgres'),
    start,
    stop,
    restart: () => stop().then(start),

    /** The URL of a new, empty database. */
    async createDatabase() {
      const name = `test_${randomUUID().replaceAll('-', '')}`;
      const client = new pg.Client(urlOf('postgres'));
      await client.connect();
      await client.query(`create database ${name}`).finally(() => client.end());
      return urlOf(name);
    },

    async close() {
      if (existsSync(join(data, 'postmaster.pid'))) await stop();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

function findPrograms() {
  const onPath = findProgram('initdb');
  if (onPath) return dirname(realpathSync(onPath));
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];
  return versions
    .sort((first, second) => second - first)
    .map((version) => join(DEBIAN_VERSIONS, version, 'bin'))
    .find((directory) => existsSync(join(directory, 'initdb')));
}

/** PostgreSQL refuses to run as root. */
function unprivilegedAccount() {
  if (process.getuid() !== 0) return undefined;
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
