name: wheelaudit
description: Check that Linux, macOS and Windows wheels keep their promises, before they are uploaded
branding:
  icon: package
  color: blue

inputs:
  paths:
    description: Wheels, sdists, folders or globs, one on each line. `fetch` takes none.
    default: dist
  command:
    description: "`check` audits the files; `verify` only compares their digests; `fetch` downloads what `args` names."
    default: check
  args:
    description: More options, such as `--partial --ignore 'pypi-*'`. Quotes group words; no shell reads them.
    default: ""
  baseline:
    description: For `check`, an earlier release to compare with (`--baseline`). One path on each line.
    default: ""
  dependencies:
    description: For `check`, wheels or environments to link against (`--with`). One path on each line.
    default: ""
  resolve:
    description: For `check`, `true` also tries the oldest and newest requirements from the index (`--resolve`).
    default: ""
  expect-version:
    description: For `check`, the version that every file must have (`--expect-version`). It may be a tag, such as `v1.2`.
    default: ""
  checksums:
    description: The text of a manifest that the files must match, such as an earlier job's `checksums` output.
    default: ""
  manifest:
    description: Where `check` writes the manifest. By default, a file in the runner's temporary folder.
    default: ""
  python:
    description: A Python 3.11 or later to run on, as an absolute path or a name on PATH. By default, one is fetched.
    default: ""

outputs:
  manifest:
    description: The path of the manifest. Empty unless `check` passed.
    value: ${{ steps.audit.outputs.manifest }}
  checksums:
    description: The text of the manifest, to hand to another job. Empty unless `check` passed.
    value: ${{ steps.audit.outputs.checksums }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.13"
        update-environment: false # The job's own Python stays as it is.

    - id: audit
      name: Run wheelaudit
      shell: bash
      env:
        PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        FETCHED_PYTHON: ${{ steps.python.outputs.python-path }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_DEPENDENCIES: ${{ inputs.dependencies }}
        INPUT_RESOLVE: ${{ inputs.resolve }}
        INPUT_EXPECT_VERSION: ${{ inputs.expect-version }}
        INPUT_CHECKSUMS: ${{ inputs.checksums }}
        INPUT_MANIFEST: ${{ inputs.manifest }}
      run: |
        # A fetched Python looks for libpython in the hosted runners' tool cache, which a self-hosted one may lack.
        if [ -n "$FETCHED_PYTHON" ] && [ "$(uname)" = Linux ]; then
          export LD_LIBRARY_PATH="${FETCHED_PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        scripts=$(cd "$GITHUB_ACTION_PATH" && "$PYTHON" scripts/environment.py action)
        "$scripts/python" -P "$GITHUB_ACTION_PATH/scripts/action.py"
