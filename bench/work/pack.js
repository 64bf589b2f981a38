import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runPack } from '../../dist/cli/commands/pack.js';

/** Gives the number of requested files that the pack shows. */
export default async function pack({ repo, paths, compress, scratch }) {
  const out = join(scratch, 'pack.md');
  const env = { PATH: process.env.PATH, BREAKWATER_HOME: scratch };
  const surroundings = { cwd: () => repo, env, stdout: process.stdout };
  await runPack(paths, { goal: 'Round totals to whole cents', compress, out }, surroundings);
  const { files } = JSON.parse(readFileSync(`${out}.manifest.json`, 'utf8'));
  return files.filter(({ reason, form }) => reason === 'requested' && form !== 'path').length;
}
