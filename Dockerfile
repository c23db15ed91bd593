# docs/install.md says how to run these images.
#
#     docker build --tag crawlhost .
#     docker build --tag crawlhost:chromium --target chromium .

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked \
    && install --strip target/release/crawlhost /usr/local/bin/

FROM debian:bookworm-slim AS base
# Debian keeps only the latest version of a package, so a pinned one would soon fail to install.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 crawlhost \
    && useradd --uid 10001 --gid 10001 --create-home --no-log-init crawlhost \
    && install --directory --owner 10001 --group 10001 /data
COPY --from=build /usr/local/bin/crawlhost /usr/local/bin/
COPY LICENSE-APACHE LICENSE-MIT NOTICE /usr/share/doc/crawlhost/
# The ids are numbers, so that Kubernetes can tell that they are not root's.
USER 10001:10001
WORKDIR /data
# This leaves the usual plugins compiled, which each new container would otherwise have to do.
RUN crawlhost --demo --delay 0 --dir /tmp/demo && rm -r /tmp/demo
VOLUME /data
EXPOSE 3002
HEALTHCHECK --start-period=30s \
    CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:3002/health"]
# As process 1, crawlhost would ignore a signal that came before its handlers were set, and would
# not collect a browser's orphaned processes.
ENTRYPOINT ["tini", "--", "crawlhost"]
CMD ["serve", "--dir", "/data", "--listen", "0.0.0.0:3002"]

FROM base AS chromium
USER 0
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium fonts-liberation \
    && rm -rf /var/lib/apt/lists/*
USER 10001:10001

# The last stage is the one that is built by default.
FROM base
