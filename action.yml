name: intentbench
description: Fail a pull request that makes a chatbot worse, and mark the lines at fault.
inputs:
  working-directory:
    description: The folder that holds intentbench.toml.
    default: .
  packages:
    description: More packages to install, as pip takes them, for a model of your own.
    default: ""
  arguments:
    description: More options for `intentbench gate`, such as --junitxml gate.xml.
    default: ""
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false
    - uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/intentbench-cache
        key: intentbench-${{ runner.os }}-${{ github.sha }}
        restore-keys: intentbench-${{ runner.os }}-
    - name: Install intentbench
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PACKAGES: ${{ inputs.packages }}
      working-directory: ${{ inputs.working-directory }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/intentbench"
        . "$RUNNER_TEMP/intentbench/bin/activate"
        pip install --quiet uv
        uv pip install --quiet "$GITHUB_ACTION_PATH" $PACKAGES
    - name: Run the gates
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      working-directory: ${{ inputs.working-directory }}
      run: |
        export PATH="$RUNNER_TEMP/intentbench/bin:$PATH"
        export INTENTBENCH_CACHE="$RUNNER_TEMP/intentbench-cache/results"
        export HF_HOME="${HF_HOME:-$RUNNER_TEMP/intentbench-cache/huggingface}"
        intentbench gate --summary "$GITHUB_STEP_SUMMARY" $ARGUMENTS
