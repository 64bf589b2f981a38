// `breakwater pack` of 200 files out of 20,000: the whole process, from its start to its end.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { callInProcess, interleave } from '../support/processes.js';
import { createRepository, sourceFiles } from '../support/repositories.js';

const FILES = 20_000;
const FUNCTIONS_PER_FILE = 16;
const PACKED = { paths: [7, 8, 9, 10].map((area) => `src/area-${area}`), files: 200 };
const ROUNDS = 5;

async function pack(repo, compress) {
  const startedAt = performance.now();
  const module = new URL('../work/pack.js', import.meta.url);
  const options = { repo, paths: PACKED.paths, compress };
  const { value: requestedFiles, peakMegabytes } = await callInProcess(module, options);
  assert.equal(requestedFiles, PACKED.files);
  return { seconds: (performance.now() - startedAt) / 1000, peakMegabytes };
}

export default async function measure({ scratch }) {
  const files = sourceFiles(FILES, FUNCTIONS_PER_FILE);
  const repo = await createRepository(join(scratch, 'repository'), files);
  const runs = await interleave(ROUNDS, {
    'A pack': () => pack(repo, false),
    'A pack of outlines': () => pack(repo, true),
  });
  return Object.entries(runs).flatMap(([name, packs]) => [
    { name: `${name}: time`, unit: 's', samples: packs.map(({ seconds }) => seconds), atMost: 2 },
    {
      name: `${name}: peak memory`,
      unit: 'MB',
      samples: packs.map(({ peakMegabytes }) => peakMegabytes),
      atMost: 300,
    },
  ]);
}
