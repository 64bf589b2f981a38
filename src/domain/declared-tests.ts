import type { TestResult } from './receipts.js';
import type { ChangedTest } from './submissions.js';
import { idsNamed, idsWithin, noSuchTest, quoteTest } from './test-names.js';
import { combine, refuse, remark, type Verdict } from './test-results.js';

export type Declarations = Verdict & {
  /** The earlier tests that may be gone. */
  ids: Set<string>;
  /** As declared, with ids for names. A name that stands for several tests is kept. */
  changedTests: ChangedTest[];
};

/** Works out which tests a `changedTests` list speaks of. A file or a suite covers all of its. */
export function resolveDeclarations(
  claims: readonly ChangedTest[],
  before: readonly TestResult[],
  after: readonly TestResult[],
): Declarations {
  const resolved = claims.map((claim) => resolveClaim(claim, before, after));
  return {
    ...combine(...resolved.map(({ verdict }) => verdict)),
    ids: new Set(resolved.flatMap(({ ids }) => ids)),
    changedTests: resolved.filter(({ ids }) => ids.length > 0).map(({ claim }) => claim),
  };
}

function resolveClaim(
  claim: ChangedTest,
  before: readonly TestResult[],
  after: readonly TestResult[],
): { claim: ChangedTest; ids: string[]; verdict: Partial<Verdict> } {
  const ids = idsCovered(claim.old, before);
  if (ids.length === 0) {
    const ignored = `A changedTests entry is ignored. ${noSuchTest(claim.old, before)}`;
    return { claim, ids, verdict: remark(ignored) };
  }
  const resolved = { ...claim, old: soleId(ids) ?? claim.old };
  const breadth =
    ids.length > 1
      ? remark(`In changedTests, ${quoteTest(claim.old)} covers ${ids.length} tests.`)
      : {};
  if (claim.new === undefined) return { claim: resolved, ids, verdict: breadth };

  const successors = idsCovered(claim.new, after);
  if (successors.length === 0) {
    const text = `changedTests gives ${quoteTest(claim.old)} a successor that did not run.`;
    return { claim: resolved, ids, verdict: refuse(`${text} ${noSuchTest(claim.new, after)}`) };
  }
  return { claim: { ...resolved, new: soleId(successors) ?? claim.new }, ids, verdict: breadth };
}

export function idsCovered(
  name: string,
  tests: readonly Pick<TestResult, 'id' | 'name'>[],
): string[] {
  return [...new Set([...idsNamed(name, tests), ...idsWithin(name, tests)])];
}

const soleId = (ids: string[]) => (ids.length === 1 ? ids[0] : undefined);
