import type { Document } from '../../domain/gates.js';
import { PLAN_MAX_BYTES } from '../../domain/limits.js';
import { Plan, type Task } from '../../domain/plan.js';
import { normalisePath, type PlanContext, planProblems } from '../../domain/plan-problems.js';
import { conform } from './conform.js';
import { openDocument } from './document.js';
import { refusal } from './source.js';

/** A plan that can be run, with one spelling for each path. */
export function readPlan(document: Document, name: string, context?: PlanContext): Plan {
  const source = openDocument(document, { name, maxBytes: PLAN_MAX_BYTES });
  const plan = conform(source, Plan);
  // Paths are judged as typed: normalising would make an absolute path look relative.
  const problems = planProblems(plan, context);
  if (problems.length > 0) throw refusal(source, problems);
  return { tasks: plan.tasks.map(normaliseTask) };
}

function normaliseTask(task: Task): Task {
  const files = [...new Set(task.files.map(normalisePath))];
  return { ...task, files, dependsOn: [...new Set(task.dependsOn)] };
}
