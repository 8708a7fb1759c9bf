FROM gcr.io/oss-fuzz-base/base-builder-rust:ubuntu-24-04

# The image's own nightly is too old for this crate. Its build wants the default toolchain's sources.
ENV RUSTUP_TOOLCHAIN=nightly-2026-05-20
RUN rustup toolchain install $RUSTUP_TOOLCHAIN --profile minimal --component rust-src \
    && rustup default $RUSTUP_TOOLCHAIN \
    && cargo install cargo-fuzz --version 0.13.2 --locked --force

# OWNER: put the repository's address here and in project.yaml.
RUN git clone --depth 1 OWNER_REPOSITORY_URL $SRC/spirv-morph
WORKDIR $SRC/spirv-morph
RUN ln -s spirv-morph/fuzz/oss-fuzz/build.sh $SRC/build.sh
