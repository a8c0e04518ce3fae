# Publishes a project's shaders to a git repository of their own.
#
# Copy this to .github/workflows/, and set these under Settings > Secrets and variables > Actions:
#
#   GPU_KILN_GIT_URL       variable  the git repository that you take gpu-kiln from
#   GPU_KILN_GIT_REV       variable  a full commit hash in it
#   ARTIFACTS_REPO_OWNER   variable  the owner of the repository that holds the bundles
#   ARTIFACTS_REPO_NAME    variable  its name
#   ARTIFACTS_REPO_BRANCH  variable  its branch (default: main)
#   ARTIFACTS_REPO_TOKEN   secret    a token that may write that repository's contents
#   ARTIFACTS_SIGNING_KEY  secret    optional: the text of a key from `minisign -G -W`
#
# Build scripts and macros can change all that a job does after them. So the job with the secrets compiles
# nothing, and takes only the bundles from the job that compiles the shaders.
name: Publish shaders

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tool:
    # Only on the default branch, and not in a fork that has set nothing up.
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch) && vars.ARTIFACTS_REPO_NAME != ''
    runs-on: ubuntu-latest
    outputs:
      sha256: ${{ steps.install.outputs.sha256 }}
    steps:
      # This job uses no cache, because the next one could write to it.
      - name: Build cargo gpu
        id: install
        env:
          URL: ${{ vars.GPU_KILN_GIT_URL }}
          REV: ${{ vars.GPU_KILN_GIT_REV }}
        run: |
          if [[ -z "$URL" || ! "$REV" =~ ^[0-9a-f]{40}$ ]]; then
            echo "::error::set GPU_KILN_GIT_URL, and set GPU_KILN_GIT_REV to a full commit hash"
            exit 1
          fi
          cargo install --locked --git "$URL" --rev "$REV" --root "$RUNNER_TEMP" gpu-kiln-cli
          echo "sha256=$(sha256sum "$RUNNER_TEMP/bin/cargo-gpu" | cut -d ' ' -f 1)" >> "$GITHUB_OUTPUT"

      - uses: actions/upload-artifact@v4
        with:
          name: cargo-gpu
          path: ${{ runner.temp }}/bin/cargo-gpu

  compile:
    needs: tool
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Keep the backend, which takes minutes to build
        uses: actions/cache@v4
        with:
          path: ~/.cache/rust-gpu/kiln-v1
          key: gpu-kiln-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('**/Cargo.lock') }}
          restore-keys: gpu-kiln-${{ runner.os }}-${{ runner.arch }}-

      - uses: actions/download-artifact@v4
        with:
          name: cargo-gpu
          path: ${{ runner.temp }}/bin

      - name: Compile the shaders
        run: |
          chmod +x "$RUNNER_TEMP/bin/cargo-gpu"
          "$RUNNER_TEMP/bin/cargo-gpu" bundle --workspace --locked --auto-install-rust-toolchain -o "$RUNNER_TEMP/bundles"

      - uses: actions/upload-artifact@v4
        with:
          name: bundles
          path: ${{ runner.temp }}/bundles

  publish:
    needs: [tool, compile]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/download-artifact@v4
        with:
          name: bundles
          path: ${{ runner.temp }}/bundles

      - uses: actions/download-artifact@v4
        with:
          name: cargo-gpu
          path: ${{ runner.temp }}/bin

      - name: Check that cargo gpu was not replaced
        env:
          SHA256: ${{ needs.tool.outputs.sha256 }}
        run: |
          echo "$SHA256  $RUNNER_TEMP/bin/cargo-gpu" | sha256sum --check
          chmod +x "$RUNNER_TEMP/bin/cargo-gpu"

      - name: Publish the bundles
        env:
          STORE: git+https://github.com/${{ vars.ARTIFACTS_REPO_OWNER }}/${{ vars.ARTIFACTS_REPO_NAME }}.git?branch=${{ vars.ARTIFACTS_REPO_BRANCH || 'main' }}
          ARTIFACTS_REPO_TOKEN: ${{ secrets.ARTIFACTS_REPO_TOKEN }}
          GPU_KILN_SIGNING_KEY: ${{ secrets.ARTIFACTS_SIGNING_KEY }}
        run: |
          {
            echo '```nix'
            "$RUNNER_TEMP/bin/cargo-gpu" publish "$RUNNER_TEMP"/bundles/*.kiln --workspace --locked --require-rev \
              --store "$STORE" --token-variable ARTIFACTS_REPO_TOKEN
            echo '```'
          } >> "$GITHUB_STEP_SUMMARY"
