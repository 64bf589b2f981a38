import { readFileSync } from 'node:fs';
import { run } from '../src/cli.js';

try {
  console.log(run(process.argv.slice(2), (name) => readFileSync(name, 'utf8')));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
