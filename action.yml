name: Gatewright
description: Judge a pull request under its target branch's policy. The step fails unless the decision is PROMOTE.
inputs:
  mode:
    description: >-
      "evaluate" runs the tests. "sign" runs no workspace code, and signs what an evaluating job left. "pack" only puts
      the build at gatewright.tgz in the runner's temporary folder.
    default: evaluate
  intent:
    description: fix, feature or refactor. The policy can also read it from the commits.
    default: ""
  root:
    description: The folder with the policy.
    default: .
  key:
    description: For "sign", the text of the signing key.
    default: ""
  token:
    description: Reads the reviews of the pull request, if the policy lists reviewers.
    default: ${{ github.token }}
  state:
    description: The address of a team store.
    default: ""
outputs:
  decision:
    description: PROMOTE, HOLD or ROLLBACK. It is empty if there was no verdict.
    value: ${{ steps.gate.outputs.decision }}
  report:
    description: The digest of the evaluation.
    value: ${{ steps.gate.outputs.report }}
runs:
  using: composite
  steps:
    - name: Build Gatewright
      shell: bash
      run: '[ -f "$GITHUB_ACTION_PATH/dist/main.js" ] || (cd "$GITHUB_ACTION_PATH" && npm ci)'
    - name: Pack Gatewright
      if: inputs.mode == 'pack'
      shell: bash
      run: tar -czf "$RUNNER_TEMP/gatewright.tgz" -C "$GITHUB_ACTION_PATH" package.json dist gate-packs schemas profiles
    - name: Fetch the evaluation
      if: inputs.mode == 'sign'
      uses: actions/download-artifact@v7
      with:
        name: gatewright-evaluate
        path: ${{ runner.temp }}/gatewright-evaluate
    - name: Judge
      if: inputs.mode != 'pack'
      id: gate
      shell: bash
      env:
        MODE: ${{ inputs.mode }}
        INTENT: ${{ inputs.intent }}
        ROOT: ${{ inputs.root }}
        GATEWRIGHT_KEY: ${{ inputs.mode == 'sign' && inputs.key || '' }}
        GATEWRIGHT_GITHUB_TOKEN: ${{ inputs.token }}
        GATEWRIGHT_STATE: ${{ inputs.state }}
      run: |
        flags=(--root "$ROOT")
        case "$MODE" in
          evaluate) [ -z "$INTENT" ] || flags+=(--intent "$INTENT") ;;
          sign)
            rm -rf "$ROOT/.gatewright/unsigned.json" && mkdir -p "$ROOT/.gatewright"
            cp "$RUNNER_TEMP"/gatewright-evaluate/*.json "$ROOT/.gatewright/unsigned.json"
            flags+=(--sign .gatewright/unsigned.json)
            ;;
          *) echo 'The mode must be "evaluate", "sign" or "pack".' && exit 2 ;;
        esac
        unset MODE INTENT ROOT
        "${GATEWRIGHT_NODE:-node}" "$GITHUB_ACTION_PATH/dist/main.js" ci github "${flags[@]}"
    - name: Keep the record
      if: always() && steps.gate.outputs.record != ''
      uses: actions/upload-artifact@v6
      with:
        name: gatewright-${{ inputs.mode }}
        path: ${{ steps.gate.outputs.record }}
        include-hidden-files: true
        overwrite: true
