// Builds dist/, which is all that the installed package runs.
import { spawnSync } from 'node:child_process';
import { cpSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

function node(...args) {
  const { status } = spawnSync(process.execPath, args, { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

// Types are checked by `npm run typecheck`; leaving them out makes a build several times quicker.
node('node_modules/typescript/bin/tsc', '--noCheck');
cpSync('src/engine', 'dist/engine', {
  recursive: true,
  filter: (path) => statSync(path).isDirectory() || path.endsWith('.md'),
});
cpSync('src/simulator/demo/work', 'dist/simulator/demo/work', { recursive: true });
node('scripts/build-policies.js');
node('scripts/build-workflows.js');
node('scripts/build-web.js');
