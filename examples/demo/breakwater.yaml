checks:
  setup: "true" # There is nothing to install.
  test: node --test --test-reporter=junit --test-reporter-destination="$BREAKWATER_REPORT"
  report: junit
  testPaths: ["test/**"]
ladder:
  attemptsPerTier: 2
budgetUsd: 5
