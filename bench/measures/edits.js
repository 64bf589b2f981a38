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
const STEPS = 40;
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
  const snapshot = () => git(repo, 'add', '-A').then(() => git(repo, 'write-tree'));
  const samples = [];
  for (const call of calls) {
    const callMs = await elapsedMs(() => runTool(repo, call));
    // A command takes its own time, whoever runs it.
    samples.push((call.name === 'bash' ? callMs : 0) + (await elapsedMs(snapshot)));
  }
  await git(repo, 'reset', '--hard');
  return median(samples);
}

async function compare(repo, calls, besideName) {
  const ms = await interleave(ROUNDS, {
    breakwater: () => breakwaterMs(repo, calls),
    git: () => gitMs(repo, calls),
  });
  const name = `A step that edits, by \`${calls[0].name}\``;
  const beside = { name: besideName, samples: ms.git };
  return { name, unit: 'ms', samples: ms.breakwater, beside, atMost: 1.5 };
}

export default async function measure({ scratch }) {
  const repo = await createRepository(join(scratch, 'repository'), sourceFiles(FILES));
  const calls = edits(STEPS, FILES);
  return [
    await compare(repo, calls, '`git add -A`, `write-tree`'),
    await compare(repo, calls.map(asCommand), 'the command and those two'),
  ];
}
