/** How one test runner writes to a console. Each pattern is matched against single lines. */
export interface Runner {
  /** The lines that give totals. They also tell which runner wrote a log. */
  counts: RegExp;
  /** A line that names a failing test, in its first group. */
  failing: RegExp;
  /** The line at which the account of a failure begins, and one that lies after its end. */
  failureStart: RegExp;
  failureEnd: RegExp;
}

export const RUNNERS: Record<string, Runner> = {
  tap: {
    counts: /^# (tests|pass|fail|skipped|cancelled) +[1-9]\d*$/,
    failing: /^\s*not ok \d+ (?:- )?(?!.*# (?:TODO|SKIP))(.*)/,
    failureStart: /^\s*not ok \d+ (?!.*# (?:TODO|SKIP))/,
    failureEnd: /^\s*(\.\.\.$|(not )?ok \d)/,
  },
  node: {
    counts: /^ℹ (tests|pass|fail|skipped|cancelled) [1-9]\d*$/,
    failing: /^\s*✖ (?!failing tests:)(.*?)(?: \([\d.]+ms\))?$/,
    failureStart: /^test at /,
    failureEnd: /^test at /,
  },
  vitest: {
    counts: /^ +(Test Files|Tests|Errors) {2}\d+ (failed|passed|skipped|error)/,
    failing: /^ FAIL {2}(.*)/,
    failureStart: /^ FAIL {2}/,
    failureEnd: /^⎯+\[\d+\/\d+\]/,
  },
  jest: {
    counts: /^(Test Suites|Tests): +.*\d+ total$/,
    failing: /^(?: {2}● (?!Console$|Test suite failed to run)|(?=FAIL ))(.*?)(?: \([\d.]+ m?s\))?$/,
    failureStart: /^ {2}● (?!Console$)/,
    failureEnd: /^( {2}● |PASS |FAIL |Test Suites: )/,
  },
  mocha: {
    counts: /^ {2}\d+ (passing \(\w+\)|failing|pending)$/,
    failing: /^ {4,}\d+\) (.*)/,
    failureStart: /^ {2}1\) /,
    failureEnd: /^ {2}2\) /,
  },
  pytest: {
    counts: /^(=+ )?\d+ (failed|passed|errors?|skipped)\b.* in [\d.]+s/,
    failing: /^(?:FAILED|ERROR) (\S+?(?:\[.*?\])?)(?: - .*)?$/,
    failureStart: /^_+ .+ _+$/,
    failureEnd: /^(_+ .*[^_ ].* _+|=+ .+ =+)$/,
  },
  unittest: {
    counts: /^(Ran \d+ tests? in [\d.]+s|FAILED \((failures|errors)=.*\))$/,
    failing: /^(?:FAIL|ERROR): (.*)/,
    failureStart: /^(FAIL|ERROR): /,
    failureEnd: /^(={20,}|Ran \d+ test.*)$/,
  },
  go: {
    counts: /^(ok {2}|FAIL)\t\S+\s+([\d.]+s|\(cached\)|\[\w+ failed\])/,
    failing: /^\s*--- FAIL: (\S+)/,
    failureStart: /^\s*--- FAIL: /,
    failureEnd: /^(--- |=== |FAIL|ok )/,
  },
  cargo: {
    counts: /^test result: \w+\. (?!0 passed; 0 failed)\d+ passed/,
    failing: /^---- (.*) stdout ----$/,
    failureStart: /^---- .* stdout ----$/,
    failureEnd: /^(---- .* stdout ----|failures:)$/,
  },
  maven: {
    counts: /^(\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+$/,
    failing:
      /^(?:\[ERROR\] )?(?!.*Tests run:)(\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!/,
    failureStart: /^(?!.*Tests run:).*<<< (FAILURE|ERROR)!/,
    failureEnd: /<<< (FAILURE|ERROR)!|^\[INFO\]|^Running /,
  },
};
