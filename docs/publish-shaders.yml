# Publishes a project's shaders to a git repository of their own.
#
# Copy this to .github/workflows/, and set these under Settings > Secrets and variables > Actions:
#
#   ARTIFACTS_REPO_OWNER   variable  the owner of the repository that holds the bundles
#   ARTIFACTS_REPO_NAME    variable  its name
#   ARTIFACTS_REPO_BRANCH  variable  its branch (default: main)
#   ARTIFACTS_REPO_TOKEN   secret    a token that may write that repository's contents
#   ARTIFACTS_SIGNING_KEY  secret    optional: the text of a key from `minisign -G -W`
name: Publish shaders

on:
  push:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  publish:
    # Only on the default branch, and not in a fork that has set nothing up.
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch) && vars.ARTIFACTS_REPO_NAME != ''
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

      - name: Install cargo gpu
        run: cargo install --locked gpu-kiln-cli

      # Build scripts and macros run in this step, so it is given no secret.
      - name: Compile the shaders
        run: cargo gpu bundle --workspace --locked --auto-install-rust-toolchain -o "$RUNNER_TEMP/bundles"

      - name: Publish them
        env:
          STORE: git+https://github.com/${{ vars.ARTIFACTS_REPO_OWNER }}/${{ vars.ARTIFACTS_REPO_NAME }}.git?branch=${{ vars.ARTIFACTS_REPO_BRANCH || 'main' }}
          ARTIFACTS_REPO_TOKEN: ${{ secrets.ARTIFACTS_REPO_TOKEN }}
          GPU_KILN_SIGNING_KEY: ${{ secrets.ARTIFACTS_SIGNING_KEY }}
        run: |
          {
            echo '```nix'
            cargo gpu publish "$RUNNER_TEMP"/bundles/*.kiln --workspace --locked --require-rev \
              --store "$STORE" --token-variable ARTIFACTS_REPO_TOKEN
            echo '```'
          } >> "$GITHUB_STEP_SUMMARY"
