import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

const FILES_PER_DIRECTORY = 50;
const SETTINGS = ['user.name=Bench', 'user.email=bench@example.invalid', 'gc.auto=0'];
const ENVIRONMENT = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };

export function git(root, ...args) {
  const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
  return promisify(execFile)('git', [...settings, ...args], { cwd: root, env: ENVIRONMENT });
}

/** A repository with one commit of `files`, which are pairs of path and content. */
export async function createRepository(root, files) {
  for (const [path, content] of files) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  await git(root, 'init', '--quiet', '--initial-branch=main');
  // One pack, as in a clone, in place of a file for each object.
  await git(root, '-c', 'core.bigFileThreshold=1', 'add', '--all');
  await git(root, 'commit', '--quiet', '--message', 'Add the files');
  return root;
}

export function sourcePath(number) {
  return `src/area-${Math.floor(number / FILES_PER_DIRECTORY)}/file-${number}.ts`;
}

/** TypeScript files that all differ, of about 290 bytes for each function. */
export function* sourceFiles(count, functionsPerFile = 7) {
  for (let number = 0; number < count; number += 1) {
    const functions = Array.from({ length: functionsPerFile }, (_, at) => total(number, at));
    const neighbour = `../area-0/file-${number % FILES_PER_DIRECTORY}.js`;
    yield [
      sourcePath(number),
      `import type { Order } from '${neighbour}';\n\n${functions.join('\n')}`,
    ];
  }
}

function total(number, index) {
  return `/** Sums the orders that cost more than ${number + index} cents. */
export function total${number}x${index}(orders: Order[], rate: number): number {
  const large = orders.filter((order) => order.cents > ${number + index});
  return large.reduce((sum, order) => sum + Math.round(order.cents * rate), 0);
}
`;
}
