# The graph, written once. `chronorec run` reads it, and `dvc repro` runs it as well.
#
# `plan` checks params.yaml and writes artifacts/plan.yaml: the settings with their defaults, and
# hashes of the source files and of each stage's code. Every other stage depends on its own part.
vars:
  # A preset's variants, and `incumbent` when the champion's settings have left params.yaml.
  - .chronorec/extra-variants.yaml

stages:
  plan:
    cmd: python -P -m chronorec.flows.stage plan
    always_changed: true
    outs:
      - artifacts/plan.yaml: {cache: false}

  ingest:
    cmd: python -P -m chronorec.flows.stage ingest
    params:
      - artifacts/plan.yaml: [data, sources, seed, code.data]
    outs: [artifacts/ingest]
    metrics: [artifacts/reports/ingest.json]

  # `known` ends at the test cutoff. It is all that the training stages are given.
  split:
    cmd: python -P -m chronorec.flows.stage split
    deps: [artifacts/ingest]
    params:
      - artifacts/plan.yaml: [split, data.timezone, data.label_col, data.tie_order, code.data]
    outs: [artifacts/split/known, artifacts/split/all]
    metrics: [artifacts/reports/split.json]

  embed:
    cmd: python -P -m chronorec.flows.stage embed
    deps: [artifacts/split/known]
    params:
      - artifacts/plan.yaml: [embed, code.codebook]
    outs: [artifacts/embed]
    metrics: [artifacts/reports/embed.json]

  codebook:
    foreach: ${generators}
    do:
      cmd: python -P -m chronorec.flows.stage codebook ${key}
      deps: [artifacts/split/known, artifacts/embed]
      params:
        - artifacts/plan.yaml: ["generators.${key}.codebook", seed, code.codebook]
      outs: ["artifacts/codebook/${key}"]
      metrics: ["artifacts/reports/codebook@${key}.json"]

  generator:
    foreach: ${generators}
    do:
      cmd: python -P -m chronorec.flows.stage generator ${key}
      deps: [artifacts/split/known, artifacts/embed, "artifacts/codebook/${key}"]
      params:
        - artifacts/plan.yaml: ["generators.${key}", seed, code.generator]
      outs: ["artifacts/generator/${key}"]
      metrics: ["artifacts/reports/generator@${key}.json"]

  ranker:
    foreach: ${rankers}
    do:
      cmd: python -P -m chronorec.flows.stage ranker ${key}
      deps: [artifacts/split/known, artifacts/embed]
      params:
        - artifacts/plan.yaml: ["rankers.${key}", seed, code.ranker]
      outs: ["artifacts/ranker/${key}"]
      metrics: ["artifacts/reports/ranker@${key}.json"]

  evaluate_generator:
    foreach: ${generators}
    do:
      cmd: python -P -m chronorec.flows.stage evaluate_generator ${key}
      deps: [artifacts/split/all, "artifacts/generator/${key}"]
      params:
        - artifacts/plan.yaml: [evaluation, code.generator, code.evaluation]
      outs: ["artifacts/evaluate_generator/${key}"]
      metrics: ["artifacts/reports/evaluate_generator@${key}.json"]

  evaluate_ranker:
    foreach: ${rankers}
    do:
      cmd: python -P -m chronorec.flows.stage evaluate_ranker ${key}
      deps: [artifacts/split/all, "artifacts/ranker/${key}"]
      params:
        - artifacts/plan.yaml: [evaluation, code.ranker, code.evaluation]
      outs: ["artifacts/evaluate_ranker/${key}"]
      metrics: ["artifacts/reports/evaluate_ranker@${key}.json"]

  # `chronorec run` refreshes only the variants that go to the gate.
  refresh_generator:
    foreach: ${generators}
    do:
      cmd: python -P -m chronorec.flows.stage refresh_generator ${key}
      deps: [artifacts/split/all, artifacts/embed, "artifacts/generator/${key}"]
      params:
        - artifacts/plan.yaml: [seed, code.generator, code.bundle]
      outs: ["artifacts/refresh_generator/${key}"]
      metrics: ["artifacts/reports/refresh_generator@${key}.json"]

  refresh_ranker:
    foreach: ${rankers}
    do:
      cmd: python -P -m chronorec.flows.stage refresh_ranker ${key}
      deps: [artifacts/split/all, artifacts/embed, "artifacts/ranker/${key}"]
      params:
        - artifacts/plan.yaml: [seed, code.ranker, code.bundle]
      outs: ["artifacts/refresh_ranker/${key}"]
      metrics: ["artifacts/reports/refresh_ranker@${key}.json"]
