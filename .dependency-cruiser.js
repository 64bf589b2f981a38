/** Each layer, and the layers that it may import. docs/architecture.md says why. */
const LAYERS = {
  domain: [],
  store: ['domain'],
  engine: ['domain', 'store'],
  activities: ['domain', 'store', 'engine'],
  workflows: ['domain', 'activities'],
  worker: ['domain', 'store', 'engine', 'activities'],
  api: ['domain', 'store', 'engine', 'worker'],
  simulator: ['domain', 'engine'],
};

/** Each of the engine's folders may import only those before it. */
const ENGINE = [
  'input',
  'secrets',
  'workspace',
  'checks',
  'policies',
  'context',
  'agent',
  'handoff',
  'delivery',
];

function forbid(name, from, to) {
  return { name, severity: 'error', from, to };
}

const layerRules = Object.entries(LAYERS).map(([layer, allowed]) =>
  forbid(
    `layer-${layer}`,
    { path: `^src/${layer}/` },
    { path: '^src/', pathNot: `^src/(${[layer, ...allowed].join('|')})/` },
  ),
);

const engineRules = ENGINE.map((folder, index) =>
  forbid(
    `engine-${folder}`,
    { path: `^src/engine/${folder}/` },
    { path: '^src/engine/', pathNot: `^src/engine/(${ENGINE.slice(0, index + 1).join('|')})/` },
  ),
);

export default {
  forbidden: [
    ...layerRules,
    ...engineRules,
    forbid('no-cycles', {}, { circular: true }),
    forbid('no-unresolved-imports', {}, { couldNotResolve: true }),
    forbid(
      'domain-imports-only-zod',
      { path: '^src/domain/' },
      { pathNot: '^src/domain/|node_modules/zod/' },
    ),
    forbid('no-temporal-in-the-engine', { path: '^src/(store|engine)/' }, { path: '@temporalio/' }),
    forbid(
      'workflows-import-only-types-of-activities',
      { path: '^src/workflows/' },
      { path: '^src/activities/', dependencyTypesNot: ['type-only'] },
    ),
    forbid(
      'the-simulator-shares-only-the-reading-of-files',
      { path: '^src/simulator/' },
      { path: '^src/engine/', pathNot: '^src/engine/input/' },
    ),
    forbid(
      'only-the-demo-knows-the-simulator',
      { path: '^src/cli/', pathNot: '^src/cli/commands/demo' },
      { path: '^src/simulator/' },
    ),
  ],
  options: {
    // What the demo's scripted model writes belongs to the example project.
    exclude: { path: '^src/simulator/demo/work/' },
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: {
      exportsFields: ['exports'],
      conditionNames: ['import', 'require', 'node', 'default', 'types'],
    },
  },
};
