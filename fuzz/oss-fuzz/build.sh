#!/bin/bash -eu
# Builds every fuzz target into $OUT, with its seed corpus and options, for OSS-Fuzz and ClusterFuzzLite.
# scripts/oss-fuzz runs it without Docker.

cd "$SRC/spirv-morph"
# The machines that run the targets get nothing but $OUT.
export SPIRV_MORPH_HELPERS=none
targets=$(basename --suffix=.rs fuzz/fuzz_targets/*.rs)

# For coverage, the image's `cargo` drops all arguments and builds every target, into the usual place.
[[ $SANITIZER != coverage ]] || cargo fuzz build
for target in $targets; do
    [[ $SANITIZER == coverage ]] || SPIRV_MORPH_SANITIZER=address scripts/cargo-fuzz build "$target"
    cp "target/x86_64-unknown-linux-gnu/release/$target" "$OUT/"
    # As in src/harness/launch.rs. Without max_len, some runs cut inputs short, and a cut Case runs nothing.
    printf '[libfuzzer]\nmax_len = 65536\nentropic = 0\nuse_counters = 0\n' >"$OUT/$target.options"
done

# The command line only writes the seeds, so it is built plainly and apart.
env -u RUSTFLAGS -u CFLAGS -u CXXFLAGS SANITIZER=none \
    cargo build --locked --no-default-features --features cli --target-dir "$WORK/cli" \
    --config profile.dev.package.naga.opt-level=0

for target in $targets; do
    rm -rf "$WORK/corpus" "$OUT/${target}_seed_corpus.zip"
    SPIRV_MORPH=$WORK/cli/debug/spirv-morph scripts/corpus "$target" "$WORK/corpus"
    zip --quiet --junk-paths --recurse-paths "$OUT/${target}_seed_corpus.zip" "$WORK/corpus"
done
