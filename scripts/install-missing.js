// Lets `npm test` and `npm run demo` work in a fresh clone, and after a pull that changed a version.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

function manifestIn(directory) {
  const path = `${directory}/package.json`;
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : {};
}

const [directory = '.'] = process.argv.slice(2);
const { dependencies, devDependencies } = manifestIn(directory);
// Every version is pinned exactly, so comparing the text is enough.
const isInstalled = Object.entries({ ...dependencies, ...devDependencies }).every(
  ([name, version]) => manifestIn(`${directory}/node_modules/${name}`).version === version,
);

if (!isInstalled) {
  console.error('Installing dependencies with `npm ci`. This takes about a minute, once.');
  const flags = ['--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  const { status } = spawnSync('npm', ['ci', ...flags], {
    cwd: directory,
    stdio: ['ignore', 2, 2],
  });
  process.exit(status ?? 1);
}
