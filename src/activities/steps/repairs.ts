import { Handoff, type NextTask } from '../../domain/handoff.js';
import type { Hash } from '../../domain/names.js';
import { Plan, Task } from '../../domain/plan.js';
import type { Feedback, InWave } from '../../domain/steps.js';
import { clip, firstLine } from '../../domain/text.js';
import { toNextTask } from '../../engine/handoff/next-wave.js';
import { readFeedback } from '../feedback.js';
import type { StepScope } from '../step-scope.js';

const REVISION_TITLE_MAX_CHARS = 72;

/** Adds a task that mends what is wrong with a wave's merged tree. */
export async function addRepair(
  { blobs }: StepScope,
  input: InWave & { feedback: Feedback },
): Promise<{ plan: Hash; task: NextTask }> {
  const plan = await blobs.json(input.plan, Plan);
  const faults = await readFeedback(blobs, input.feedback);
  const task = repairTask(plan, `Repair wave ${input.wave}`, [
    'Each task of this wave passed alone, but they do not fit together. ' +
      'Mend the following, and keep what every task was meant to do.',
    ...faults,
  ]);
  return {
    plan: await blobs.putJson({ tasks: [...plan.tasks, task] }),
    task: toNextTask(task, []),
  };
}

/** Adds a task from a person's words. All that is still to do waits for it, so it is a wave alone. */
export async function addRevision(
  { blobs }: StepScope,
  { handoffHash, text }: { handoffHash: Hash; text: string },
): Promise<Hash> {
  const handoff = await blobs.json(handoffHash, Handoff);
  const plan = await blobs.json(handoff.plan, Plan);
  const title = clip(`Revise: ${firstLine(text)}`, REVISION_TITLE_MAX_CHARS);
  const task = repairTask(plan, title, [
    'A person reviewed the work so far and asks for this:',
    text,
  ]);
  const merged = new Set(handoff.tasks.map(({ id }) => id));
  const tasks = plan.tasks.map((other) =>
    merged.has(other.id) ? other : { ...other, dependsOn: [...other.dependsOn, task.id] },
  );
  return blobs.putJson({ tasks: [...tasks, task] });
}

/** No test is named for it in advance, so its proof is the ratchet and the review. */
function repairTask(plan: Plan, title: string, paragraphs: string[]): Task {
  const taken = new Set(plan.tasks.map(({ id }) => id));
  let number = 1;
  while (taken.has(`R${number}`)) number += 1;
  const objective = paragraphs.join('\n\n');
  return Task.parse({
    id: `R${number}`,
    title,
    objective,
    complexity: 'complex',
    evidence: 'review',
  });
}
