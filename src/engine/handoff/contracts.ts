import type { Contract } from '../../domain/handoff.js';
import type { ChangedTest } from '../../domain/submissions.js';
import { familyOf } from '../../domain/test-changes.js';

/**
 * Follows each contract's tests through the changes that were declared and accepted. A test that
 * is gone for no declared reason stays listed, so that verification refuses the handoff.
 */
export function carryContracts(
  contracts: Contract[],
  changes: ChangedTest[],
  passing: Set<string>,
): Contract[] {
  function successors(test: string, unused: ChangedTest[]): string[] {
    if (passing.has(test)) return [test];
    const change = unused.find(({ old }) => old === test);
    if (!change) return [shiftedRow(test) ?? test];
    const rest = unused.filter((other) => other !== change);
    return change.new === undefined ? [] : successors(change.new, rest);
  }

  /** The ids of a parametrised table's rows shift when one is added. */
  function shiftedRow(test: string): string | undefined {
    const family = familyOf({ id: test });
    return [...passing].find((id) => familyOf({ id }) === family);
  }

  return contracts.map((contract) => {
    const tests = [...new Set(contract.tests.flatMap((test) => successors(test, changes)))];
    return { ...contract, tests, evidence: tests.length > 0 ? contract.evidence : 'review' };
  });
}
