// Packs 200 files out of a repository of 20,000, and prints what each whole process took, as JSON.
// Run `npm run build` first.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';

const DIRECTORIES = 100;
const FILES_PER_DIRECTORY = 200;
const FUNCTIONS_PER_FILE = 16;
const RUNS = 5;
const TARGET = { seconds: 2, peakMegabytes: 300 };

const COMMAND = new URL('../dist/cli/commands/pack.js', import.meta.url).href;
const CHILD = `
  const { runPack } = await import(${JSON.stringify(COMMAND)});
  await runPack(['src/area-7'], JSON.parse(process.argv[1]));
  console.log(JSON.stringify(process.resourceUsage()));
`;

function sourceFile(area, number) {
  const functions = Array.from(
    { length: FUNCTIONS_PER_FILE },
    (
      _,
      index,
    ) => `/** Sums the orders of area ${area} that cost more than ${number + index} cents. */
export function total${number}x${index}(orders: Order[], rate: number): number {
  const large = orders.filter((order) => order.cents > ${number + index});
  return large.reduce((sum, order) => sum + Math.round(order.cents * rate), 0);
}
`,
  );
  return `import type { Order } from '../area-0/file-${number}.js';\n\n${functions.join('\n')}`;
}

function createRepository(root) {
  for (let area = 0; area < DIRECTORIES; area += 1) {
    const directory = join(root, 'src', `area-${area}`);
    mkdirSync(directory, { recursive: true });
    for (let number = 0; number < FILES_PER_DIRECTORY; number += 1) {
      writeFileSync(join(directory, `file-${number}.ts`), sourceFile(area, number));
    }
  }
  const settings = ['user.name=Bench', 'user.email=bench@example.invalid', 'gc.auto=0'];
  const git = (...args) =>
    execFileSync('git', [...settings.flatMap((setting) => ['-c', setting]), ...args], {
      cwd: root,
    });
  git('init', '--quiet');
  git('add', '--all');
  git('commit', '--quiet', '--message', 'Add the files');
}

function packOnce(root, home, compress) {
  const out = join(home, 'pack.md');
  rmSync(out, { force: true });
  const options = JSON.stringify({ goal: 'Round totals to whole cents', compress, out });
  const started = performance.now();
  const printed = execFileSync(process.execPath, ['--input-type=module', '-e', CHILD, options], {
    cwd: root,
    env: { PATH: process.env.PATH, BREAKWATER_HOME: home },
    encoding: 'utf8',
  });
  const seconds = (performance.now() - started) / 1000;
  const usage = JSON.parse(printed.trim().split('\n').at(-1));
  const { files, bytes, tokens } = JSON.parse(readFileSync(`${out}.manifest.json`, 'utf8'));
  return {
    seconds,
    // Of the Node process: the time of the git commands that it starts shows in `seconds` only.
    cpuSeconds: (usage.userCPUTime + usage.systemCPUTime) / 1e6,
    peakMegabytes: (usage.maxRSS * 1024) / 1e6,
    files: files.length,
    bytes,
    tokens,
  };
}

function medians(run) {
  const runs = Array.from({ length: RUNS }, run);
  const median = (key) => runs.map((one) => one[key]).sort((a, b) => a - b)[Math.floor(RUNS / 2)];
  return Object.fromEntries(
    Object.keys(runs[0]).map((key) => [key, Number(median(key).toFixed(2))]),
  );
}

const scratch = mkdtempSync(join(tmpdir(), 'breakwater-bench-'));
try {
  const root = join(scratch, 'repository');
  const home = join(scratch, 'home');
  createRepository(root);
  const result = {
    repositoryFiles: DIRECTORIES * FILES_PER_DIRECTORY,
    requestedFiles: FILES_PER_DIRECTORY,
    runs: RUNS,
    target: TARGET,
    full: medians(() => packOnce(root, home, false)),
    compressed: medians(() => packOnce(root, home, true)),
    machine: {
      node: process.version,
      cpu: cpus()[0]?.model,
      cores: cpus().length,
      load: loadavg()[0],
    },
  };
  console.log(JSON.stringify(result, null, 2));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
