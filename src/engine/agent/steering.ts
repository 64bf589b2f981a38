import { NeedError } from '../../domain/errors.js';
import type { FeatureState } from '../../domain/feature.js';
import { bullets } from './prompts.js';
import { record } from './record.js';
import type { Run, Setting } from './types.js';

/** The feature's state, unless a person has paused it. */
export async function stateUnlessPaused(setting: Setting): Promise<FeatureState | undefined> {
  const state = await setting.store.features.state(setting.featureId);
  if (state?.isPaused) throw new NeedError({ kind: 'paused', summary: 'The feature is paused.' });
  return state;
}

export async function newGuidance({ store, featureId, assignment }: Setting, after: number) {
  // Sub-agents answer to their caller, who gets the guidance.
  const steered = assignment.submitWith ? await store.events.guidance(featureId) : [];
  const unseen = steered.filter(({ id }) => id > after);
  return { guidance: unseen.map(({ text }) => text), steeredUpTo: unseen.at(-1)?.id ?? after };
}

export async function passOnSteering(run: Run): Promise<void> {
  const steering = await newGuidance(run, run.conversation.steeredUpTo);
  if (steering.guidance.length === 0) return;
  const words = await run.redactor.redact(bullets(steering.guidance));
  const text = `New guidance from the person in charge:\n${words}`.toWellFormed();
  await record(run, { kind: 'prompt', cause: 'guidance', text, ...steering });
}
