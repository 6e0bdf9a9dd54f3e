# From the repository's root: docker build -f config/deploy/Dockerfile -t askbridge .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/askbridge askbridge
COPY --from=build /source/target/release/askbridge /usr/local/bin/
USER askbridge
ENV ASKBRIDGE_CONFIG=/etc/askbridge/config.toml ASKBRIDGE_LISTEN=0.0.0.0:7466
VOLUME /var/lib/askbridge
EXPOSE 7466
ENTRYPOINT ["askbridge"]
CMD ["serve"]
