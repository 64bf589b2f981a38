import { z } from 'zod';
import { Criterion, type Task } from './plan.js';

/** What the discovery agent submits. */
export const SpecDraft = z.strictObject({
  title: z.string().min(1),
  summary: z.string().min(1),
  stories: z
    .array(z.strictObject({ story: z.string().min(1), criteria: z.array(Criterion).min(1) }))
    .min(1),
  nonGoals: z.array(z.string()).default([]),
  decisions: z.array(z.string()).default([]),
  assumptions: z.array(z.string()).default([]),
  design: z.string().default(''),
});
export type SpecDraft = z.infer<typeof SpecDraft>;

export type SpecSection = { id: string; text: string };

/** A spec is Markdown, whoever wrote it. This is what Breakwater reads from it. */
export type Spec = { sections: SpecSection[]; criteria: Criterion[] };

const HEADING = /^#{1,3}\s+(.+)/;
const CODE_FENCE = /^\s*(```|~~~)/;
const CRITERION_LINE = /^\s*[-*] (?:\*\*([A-Za-z0-9][\w.-]*)\*\* —|\**(AC-?\d+)\**:\**) (.+)$/gm;
const SHARED_SECTION = /^(non-goals|decisions|assumptions|design)$/;

export function renderSpec(draft: SpecDraft): string {
  const oneLine = (text: string) => text.replace(/\s*\n\s*/g, ' ');
  const list = (items: string[]) => items.map((item) => `- ${oneLine(item)}`).join('\n');
  const section = (title: string, body: string) => (body ? [`## ${title}\n\n${body}`] : []);
  const stories = draft.stories.flatMap(({ story, criteria }, index) => {
    const lines = list(criteria.map(({ id, text }) => `**${id}** — ${text}`));
    return section(`Story ${index + 1}`, `${story}\n\n${lines}`);
  });
  const parts = [
    `# ${oneLine(draft.title)}\n\n${draft.summary}`,
    ...stories,
    ...section('Non-goals', list(draft.nonGoals)),
    ...section('Decisions', list(draft.decisions)),
    ...section('Assumptions', list(draft.assumptions)),
    ...section('Design', draft.design),
  ];
  return `${parts.join('\n\n')}\n`;
}

export function readSpec(markdown: string): Spec {
  const criteria = [...markdown.matchAll(CRITERION_LINE)]
    .map(([, rendered, typed, text = '']) => ({ id: rendered ?? typed ?? '', text }))
    // A bold word before a dash is common prose; an id has a number in it.
    .filter(({ id }) => /\d/.test(id));
  return { sections: splitSections(markdown), criteria };
}

function splitSections(markdown: string): SpecSection[] {
  const sections: SpecSection[] = [];
  const uses = new Map<string, number>();
  let isInCode = false;
  for (const line of markdown.split('\n')) {
    if (CODE_FENCE.test(line)) isInCode = !isInCode;
    const title = isInCode ? undefined : HEADING.exec(line)?.[1];
    const current = sections.at(-1);
    if (current && title === undefined) {
      current.text += `\n${line}`;
      continue;
    }
    const slug = slugify(title ?? '') || 'section';
    const use = (uses.get(slug) ?? 0) + 1;
    uses.set(slug, use);
    sections.push({ id: use === 1 ? slug : `${slug}_${use}`, text: line });
  }
  return sections.map(({ id, text }) => ({ id, text: text.trim() }));
}

export function slugify(text: string): string {
  return (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join('-');
}

/** The opening, the sections that bind every task, and those that name these tasks' work. */
export function specSlice(spec: Spec, tasks: Task[]): SpecSection[] {
  const names = new Set(
    tasks.flatMap((task) => [task.id, ...task.files, ...task.criteria.map(({ id }) => id)]),
  );
  const namesTheWork = (text: string) =>
    (text.match(/[\w./-]*\w/g) ?? []).some((word) => names.has(word));
  return spec.sections.filter(
    ({ id, text }, index) => index === 0 || SHARED_SECTION.test(id) || namesTheWork(text),
  );
}
