# Two nodes on PostgreSQL. Beside this file, put:
#   askbridge/config.toml  with database_url = "${DATABASE_URL}" under [server], and no `listen`
#   .env                   with POSTGRES_PASSWORD (letters and digits only), and any other
#                          ${VARIABLES} that config.toml uses
x-node: &node
  build: {context: ../.., dockerfile: config/deploy/Dockerfile}
  env_file: .env
  environment:
    DATABASE_URL: postgres://askbridge:${POSTGRES_PASSWORD:?}@postgres/askbridge?sslmode=disable
  volumes: ["./askbridge:/etc/askbridge:ro"]
  depends_on:
    postgres: {condition: service_healthy}
  restart: unless-stopped

services:
  node-1:
    <<: *node
    ports: ["127.0.0.1:7466:7466"]
  node-2:
    <<: *node
    ports: ["127.0.0.1:7467:7466"]
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: askbridge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, askbridge]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
