# Copy to .github/workflows/ on the default branch. It keeps one comment on the pull request up to date.
name: gpubench comment

on:
  workflow_run:
    workflows: [gpubench gate]
    types: [completed]

# This workflow can write, so it checks nothing out, and treats the gate's artifact as text only.
permissions:
  actions: read
  pull-requests: write

concurrency:
  group: gpubench-comment-${{ github.event.workflow_run.head_sha }}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - name: Post the verdict
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          RUN_ID: ${{ github.event.workflow_run.id }}
          RUN_URL: ${{ github.event.workflow_run.html_url }}
          HEAD_SHA: ${{ github.event.workflow_run.head_sha }}
          MARKER: <!-- gpubench gate -->
        run: |
          if ! gh run download "$RUN_ID" --name gpubench-gate --dir artifact; then
            echo "The gate did not run, so there is nothing to post."
            exit 0
          fi
          { echo "$MARKER"; tail -n +2 artifact/comment.md; printf '\n[The run, with its page](%s)\n' "$RUN_URL"; } > body.md
          # The number comes from GitHub and not from the artifact. A run that a later push overtook finds none.
          numbers=$(gh api --paginate "repos/$GH_REPO/pulls" --jq '.[] | select(.head.sha == env.HEAD_SHA) | .number')
          for number in $numbers; do
            ours=$(gh api --paginate "repos/$GH_REPO/issues/$number/comments" \
              --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id')
            if [ -n "$ours" ]; then
              gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/${ours%%$'\n'*}" --field body=@body.md
            else
              gh api --silent --method POST "repos/$GH_REPO/issues/$number/comments" --field body=@body.md
            fi
          done
