# Two nodes on PostgreSQL. In this folder:
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose run --rm init
#   docker compose up -d
# Any other ${VARIABLES} of the configuration go in .env too, which Git ignores.
x-node: &node
  build: {context: ../.., dockerfile: config/deploy/Dockerfile}
  env_file: .env
  environment:
    DATABASE_URL: postgres://askbridge:${POSTGRES_PASSWORD:?}@postgres/askbridge?sslmode=disable
  depends_on:
    postgres: {condition: service_healthy}
  restart: unless-stopped

services:
  init:
    <<: *node
    profiles: [setup]
    restart: "no"
    volumes: ["config:/etc/askbridge", "node-1:/var/lib/askbridge"]
    entrypoint:
      - sh
      - -c
      - |
        test -e "$$ASKBRIDGE_CONFIG" ||
          printf '[server]\ndatabase_url = "$${DATABASE_URL}"\n' > "$$ASKBRIDGE_CONFIG"
        exec askbridge init
  node-1:
    <<: *node
    ports: ["127.0.0.1:7466:7466"]
    volumes: ["config:/etc/askbridge", "node-1:/var/lib/askbridge"]
  node-2:
    <<: *node
    ports: ["127.0.0.1:7467:7466"]
    volumes: ["config:/etc/askbridge", "node-2:/var/lib/askbridge"]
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
  config:
  node-1:
  node-2:
  postgres:
