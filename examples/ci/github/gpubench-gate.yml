# Copy to .github/workflows/, with gpubench-comment.yml. docs/gate.md lists the settings that it needs.
name: gpubench gate

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled]

# This workflow runs the pull request's code, so it gets no secret and cannot write.
permissions:
  contents: read

concurrency:
  group: gpubench-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  gate:
    # A fork reaches the GPU only at the moment when a maintainer adds the label, so a later push needs
    # a new look. Until then this job fails on GitHub's own runner: a skipped job would count as passed.
    runs-on: >-
      ${{ (github.event.pull_request.head.repo.full_name == github.repository
           || github.event.label.name == 'run-on-gpu')
          && fromJSON('["self-hosted", "gpu"]') || 'ubuntu-latest' }}
    timeout-minutes: 30
    steps:
      - name: Wait for a maintainer
        if: runner.environment != 'self-hosted'
        run: |
          echo "::error::Read the change, then add the label run-on-gpu (remove it first if it is there)."
          exit 1

      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0 # the merge base needs the history
          persist-credentials: false

      - name: Install gpubench
        env:
          GPUBENCH_SOURCE: ${{ vars.GPUBENCH_SOURCE }} # git+https://HOST/PATH/gpubench.git@COMMIT
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --quiet "gpubench[cuda] @ $GPUBENCH_SOURCE" # or [hip]

      - name: Measure
        env:
          OUT: ${{ runner.temp }}/gpubench
          XDG_CACHE_HOME: ${{ runner.temp }}/cache # no build is handed from one pull request to the next
        run: |
          mkdir -p "$OUT"
          printf '<!-- gpubench gate -->\n### gpubench could not measure\nThe log says why.\n' > "$OUT/comment.md"
          status=0
          "$RUNNER_TEMP/venv/bin/gpubench" gate "origin/$GITHUB_BASE_REF" HEAD --budget 5min \
            --markdown "$OUT/comment.md" --html "$OUT/gate.html" --junit "$OUT/gate.xml" || status=$?
          cat "$OUT/comment.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && runner.environment == 'self-hosted' }}
        with:
          name: gpubench-gate
          path: ${{ runner.temp }}/gpubench
