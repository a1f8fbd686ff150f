# Measures each push to main, keeps the results on the branch `results`, and publishes the history site.
# Copy it to .github/workflows/. docs/history.md has the steps to take once.
name: Performance history

on:
  push:
    branches: [main]
  workflow_dispatch: # to publish again, after `gpubench ack` for example

concurrency: performance-history

permissions: {}

jobs:
  measure:
    runs-on: [self-hosted, linux] # a runner with your GPU, and gpubench on its PATH
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the commits' order, and the tags
      - uses: actions/checkout@v4
        with:
          ref: results
          path: results
      - name: Measure
        # Status 1 is a case that failed. That is a result too, and the site shows it.
        run: gpubench run HEAD || [ $? -eq 1 ]
      - name: Keep the results
        working-directory: results
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add --all -- . ':!.lock'
          git diff --cached --quiet || git commit --message "Measure $GITHUB_SHA"
          git pull --rebase origin results
          git push origin HEAD:results
      - name: Write the site
        run: gpubench publish
      - uses: actions/upload-pages-artifact@v3
        with:
          path: reports/site

  deploy:
    needs: measure
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
