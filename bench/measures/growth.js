// One invocation with ten times the steps, and with ten times the files.
import { join } from 'node:path';
import { timeAgent } from '../support/agents.js';
import { interleave } from '../support/processes.js';
import { createRepository, sourceFiles } from '../support/repositories.js';
import { edits } from '../work/edits.js';
import { reads } from '../work/reads.js';

const FACTOR = 10;
const STEPS = 150;
const FILES = 2000;
const STEPS_OF_EACH_KIND = 20;
const ROUNDS = 3;
const STEPS_BETWEEN_NOTES = 100;

/** An agent that only reads is stopped after three compactions, so this one takes notes. */
function readsWithNotes(count) {
  const note = (step) => ({ name: 'note', input: { text: `Read up to file ${step}.` } });
  return reads(count).map((read, step) => (step % STEPS_BETWEEN_NOTES === 0 ? note(step) : read));
}

function row(name, unit, { small, large }, pick, atMost) {
  const beside = { name: 'a tenth', samples: small.map(pick) };
  return { name, unit, samples: large.map(pick), beside, atMost };
}

export default async function measure({ scratch }) {
  const repo = await createRepository(join(scratch, 'small'), sourceFiles(FILES));
  const largeRepo = await createRepository(join(scratch, 'large'), sourceFiles(FILES * FACTOR));
  const steps = await interleave(ROUNDS, {
    small: () => timeAgent('breakwater', readsWithNotes(STEPS), { repo }),
    large: () => timeAgent('breakwater', readsWithNotes(STEPS * FACTOR), { repo }),
  });
  const calls = [...reads(STEPS_OF_EACH_KIND), ...edits(STEPS_OF_EACH_KIND, FILES)];
  const files = await interleave(ROUNDS, {
    small: () => timeAgent('breakwater', calls, { repo }),
    large: () => timeAgent('breakwater', calls, { repo: largeRepo }),
  });

  const memory = ({ peakMegabytes }) => peakMegabytes;
  return [
    row('1,500 steps: time', 's', steps, ({ totalMs }) => totalMs / 1000, 12),
    row('1,500 steps: peak memory', 'MB', steps, memory, 2),
    row('1,500 steps: stored bytes', 'MB', steps, ({ storedBytes }) => storedBytes / 1e6, 12),
    row('20,000 files: time', 's', files, ({ invocationMs }) => invocationMs / 1000, 12),
    row('20,000 files: peak memory', 'MB', files, memory, 2),
  ];
}
