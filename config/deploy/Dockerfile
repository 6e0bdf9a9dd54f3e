# From the repository's root:
#   docker build -f config/deploy/Dockerfile -t askbridge .
#   volumes="-v askbridge-config:/etc/askbridge -v askbridge-data:/var/lib/askbridge"
#   docker run --rm -it $volumes askbridge init
#   docker run -d --restart unless-stopped -p 127.0.0.1:7466:7466 $volumes askbridge
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --profile dist --locked

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/askbridge askbridge \
    && install -d -o askbridge -m 700 /etc/askbridge
COPY --from=build /source/target/dist/askbridge /usr/local/bin/
USER askbridge
ENV ASKBRIDGE_CONFIG=/etc/askbridge/config.toml ASKBRIDGE_LISTEN=0.0.0.0:7466
VOLUME /etc/askbridge /var/lib/askbridge
EXPOSE 7466
ENTRYPOINT ["askbridge"]
CMD ["serve"]
