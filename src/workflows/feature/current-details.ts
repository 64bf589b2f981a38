import type { Gate } from '../../domain/gates.js';
import { shellWord } from '../../domain/text.js';
import { asCodeBlock } from '../shared/visibility.js';

/** What a decision needs besides its gate and action. */
const EXAMPLE_FIELDS: Record<string, object> = {
  answer: { text: 'Your answers' },
  revise: { text: 'What should change' },
  raise: { budgetUsd: 50 },
};

/** The feature's page in the Temporal UI: what it is doing, and how to answer each open gate. */
export function currentDetails(
  feature: { id: string; title: string },
  doing: string,
  gates: Gate[],
): string {
  const parts = [asCodeBlock(feature.title), `**${doing}**`];
  return [...parts, ...gates.flatMap((gate) => describeGate(feature.id, gate))].join('\n\n');
}

function describeGate(featureId: string, gate: Gate): string[] {
  const questions = (gate.questions ?? []).map(
    ({ text, suggestedAnswer }) => `${text} (suggested: ${suggestedAnswer})`,
  );
  const inputs = gate.actions.map((action) =>
    JSON.stringify({ gate: gate.id, action, ...EXAMPLE_FIELDS[action] }),
  );
  const target = `--workflow-id ${shellWord(featureId)}`;
  return [
    `### Gate ${gate.id}`,
    asCodeBlock([gate.summary, ...questions, ...gate.details].join('\n')),
    'Answer it with the signal `decide` and one of these inputs:',
    asCodeBlock(inputs.join('\n')),
    'For example:',
    asCodeBlock(`temporal workflow signal ${target} --name decide --input '${inputs[0]}'`),
  ];
}
