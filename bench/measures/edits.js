// A whole step that changes a file, beside the two git commands that would snapshot the change.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { runTool } from '../agents/common.js';
import { timeAgent } from '../support/agents.js';
import { elapsedMs, interleave } from '../support/processes.js';
import { createRepository, git, sourceFiles } from '../support/repositories.js';
import { median } from '../support/table.js';
import { asCommand, edits } from '../work/edits.js';

const FILES = 3500;
const STEPS = 60;
const ROUNDS = 3;
/** Git reads again any file that was written in the same second as its index. */
const SETTLING_MS = 1100;

async function breakwaterMs(repo, calls) {
  const { stepsMs, snapshots } = await timeAgent('breakwater', calls, { repo });
  assert.equal(snapshots, calls.length);
  return median(stepsMs);
}

async function gitMs(repo, calls) {
  await sleep(SETTLING_MS);
  await git(repo, 'update-index', '--refresh');
  const samples = [];
  for (const call of calls) {
    await runTool(repo, call);
    const snapshot = () => git(repo, 'add', '-A').then(() => git(repo, 'write-tree'));
    samples.push(await elapsedMs(snapshot));
  }
  await git(repo, 'reset', '--hard');
  return median(samples);
}

export default async function measure({ scratch }) {
  const repo = await createRepository(join(scratch, 'repository'), sourceFiles(FILES));
  const calls = edits(STEPS, FILES);
  const ms = await interleave(ROUNDS, {
    tool: () => breakwaterMs(repo, calls),
    command: () => breakwaterMs(repo, calls.map(asCommand)),
    git: () => gitMs(repo, calls),
  });
  const beside = { name: '`git add -A`, `write-tree`', samples: ms.git };
  const common = { unit: 'ms', beside, atMost: 1.5 };
  return [
    { name: 'A step that edits, by `edit_file`', samples: ms.tool, ...common },
    { name: 'A step that edits, by `bash`', samples: ms.command, ...common },
  ];
}
