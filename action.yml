name: bugbot
description: Attack a pull request with fresh agents, and report the bugs that they prove in one comment.
branding: {icon: crosshair, color: red}

inputs:
  agent:
    description: claude, codex, command or none.
    default: claude
  base:
    description: The ref to compare with. By default, the pull request's target branch.
    default: ""
  args:
    description: More arguments for `bugbot review`, split like shell words but never expanded.
    default: ""
  comment:
    description: Keep one comment on the pull request up to date. Needs the permission pull-requests, write.
    default: "true"
  sarif:
    description: Upload the findings to code scanning. Needs the permission security-events, write.
    default: "false"
  cache:
    description: Keep the state between runs, so that only what changed is hunted. Never used for forks.
    default: "true"
  token:
    description: The token for the comment and the upload. The review never sees it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: ALL_CLEAN, NO_FINDINGS, BUGS_FOUND or INCOMPLETE.
    value: ${{ steps.review.outputs.verdict }}
  reports:
    description: A folder with report.json, report.md, report.sarif and report.html.
    value: ${{ steps.review.outputs.reports }}

# Inputs and event data reach scripts only as variables: an expression inside `run` would be pasted in as code.
runs:
  using: composite
  steps:
    - name: Set up the sandbox
      # Ubuntu 24.04 denies the user namespaces that bubblewrap needs. Only a throwaway machine is changed.
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: |
        {
          command -v bwrap || { sudo apt-get update -q && sudo apt-get install -qy bubblewrap; }
        } && sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0 ||
          echo "::warning::bubblewrap could not be set up, so bugbot will try Landlock"

    - name: Decide on the cache
      id: cache
      shell: bash
      env:
        INPUT_CACHE: ${{ inputs.cache }}
      run: python3 -I "$GITHUB_ACTION_PATH/scripts/action.py" cache

    - name: Restore the state
      if: steps.cache.outputs.paths != ''
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.cache.outputs.paths }}
        key: ${{ steps.cache.outputs.key }}
        restore-keys: ${{ steps.cache.outputs.prefix }}

    - name: Review
      id: review
      shell: bash
      env:
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGS: ${{ inputs.args }}
      run: python3 -I "$GITHUB_ACTION_PATH/scripts/action.py" review

    - name: Save the state
      # Also when a newer push cancels this run: the hunts that finished still count.
      if: always() && steps.cache.outputs.paths != ''
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.cache.outputs.paths }}
        key: ${{ steps.cache.outputs.key }}

    - name: Comment
      if: ${{ !cancelled() && inputs.comment == 'true' && steps.review.outputs.reports != '' }}
      shell: bash
      env:
        INPUT_TOKEN: ${{ inputs.token }}
        REPORTS: ${{ steps.review.outputs.reports }}
      run: python3 -I "$GITHUB_ACTION_PATH/scripts/action.py" comment

    - name: Upload SARIF
      # Code scanning closes every alert that an upload lacks, so a run with gaps uploads nothing.
      if: ${{ !cancelled() && inputs.sarif == 'true' && steps.review.outputs.complete == 'true' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.review.outputs.reports }}/report.sarif
        category: bugbot
        token: ${{ inputs.token }}
