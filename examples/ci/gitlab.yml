# Include this in .gitlab-ci.yml.
conformance-shard:
  tags: [device]  # A runner with the device, the built backend and openreg-conform.
  parallel: 4
  allow_failure: true  # The merge is the gate, and it refuses a shard that is missing.
  script:
    - openreg-conform --config conformance.json --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [shards/*/report.json]

conformance:
  tags: [device]  # It needs openreg-conform, and no device.
  needs: [conformance-shard]
  script:
    - openreg-conform merge shards/*/ --out conformance-report
  artifacts:
    when: always
    paths: [conformance-report]
    reports:
      junit: conformance-report/junit.xml
