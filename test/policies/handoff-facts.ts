import { createHash } from 'node:crypto';

const hash = (name) => createHash('sha256').update(name).digest('hex');
const sha = (name) => hash(name).slice(0, 40);
const CHECKS = ['test', 'lint'];

/** Facts that the handoff policy allows: so many merged tasks, one skipped and one still to do. */
export function validHandoffFacts(taskCount) {
  const ids = Array.from({ length: taskCount }, (_, index) => `T${index + 1}`);
  const wave = 2;
  const tasks = ids.map((id) => mergedTask(id, wave));
  const contracts = ids.flatMap(contractsOf);
  const adopted = [sha('by a person')];
  const note = (ref) => ({ task: 'T1', text: 'A note', anchor: { kind: 'file', ref } });
  const handoff = {
    version: 1,
    feature: 'search',
    wave,
    base: sha('base'),
    head: tasks.at(-1).commit,
    previous: hash('previous'),
    spec: hash('spec'),
    plan: hash('plan'),
    config: hash('config'),
    receipts: receiptHashes(sha('head tree')),
    tasks,
    skipped: ['S1'],
    adopted,
    contracts,
    decisions: [note('a.js')],
    pendingFixes: [note('b.js')],
    processGaps: [note('c.js')],
    guidance: [],
    counters: { wave, gate: 3 },
    next: {
      tasks: [{ id: 'N1', title: 'Next', complexity: 'simple', after: [] }],
      manifest: {
        sections: [{ id: 'design', sha256: hash('design') }],
        files: [{ path: 'a.js', sha256: hash('a.js') }],
      },
    },
  };
  return { handoff, measured: measure(structuredClone(handoff)) };
}

function receiptHashes(tree) {
  return CHECKS.map((check) => hash(`${check} ${tree}`));
}

function mergedTask(id, wave) {
  const tree = sha(`tree ${id}`);
  return {
    id,
    wave,
    commit: sha(`commit ${id}`),
    tree,
    receipts: receiptHashes(tree),
    review: hash(`review ${id}`),
    evidence: 'new-test',
    strength: 'strong',
    summary: `Does what ${id} asks. `.repeat(10),
    changedTests: [],
    editedTestFiles: [],
    notes: [],
  };
}

function contractsOf(task) {
  return ['AC1', 'AC2'].map((criterion) => ({
    criterion,
    text: `${criterion} of ${task} holds`,
    task,
    evidence: 'new-test',
    tests: [`test/${task}.test.js > ${criterion} holds`],
  }));
}

function measure({ feature, base, tasks, adopted, contracts, counters, next }) {
  const headTree = sha('head tree');
  const receiptsOf = (tree) =>
    receiptHashes(tree).map((receipt, index) => [
      receipt,
      { check: CHECKS[index], tree, exitCode: 0, report: index === 0 ? 'per-test' : 'coarse' },
    ]);
  const criteriaOf = (id) =>
    contractsOf(id).map(({ criterion, text }) => ({ id: criterion, text }));
  return {
    feature,
    base,
    previous: { wave: 1, head: base, base, counters },
    unreadable: [],
    headExists: true,
    headTree,
    history: [...adopted, ...tasks.map((task) => task.commit)],
    baseIsAncestor: true,
    previousHeadIsAncestor: true,
    trailers: Object.fromEntries([
      [adopted[0], null],
      ...tasks.map(({ commit, id }) => [commit, id]),
    ]),
    receipts: Object.fromEntries([headTree, ...tasks.map((task) => task.tree)].flatMap(receiptsOf)),
    configuredChecks: [...CHECKS],
    passedAtHead: contracts.flatMap((contract) => contract.tests),
    reviews: Object.fromEntries(
      tasks.map(({ review, tree, id }) => [review, { tree, task: id, approved: true }]),
    ),
    realAnchors: { decisions: [true], pendingFixes: [true], processGaps: [true] },
    planTasks: [...tasks.map((task) => task.id), 'S1', 'N1'].map((id) => ({
      id,
      criteria: criteriaOf(id),
    })),
    expectedNext: next.tasks,
    expectedManifest: next.manifest,
  };
}
