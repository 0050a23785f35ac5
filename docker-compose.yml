# Temporal on PostgreSQL, its web UI and one worker. See docs/cluster.md.
# Nothing here asks who is calling, and a caller can run programs on the worker: keep the ports on loopback.
name: infersweep

x-password: &password ${POSTGRES_PASSWORD:?put a password of your own in .env; see docs/cluster.md}
x-admin-tools: &admin-tools
  image: temporalio/admin-tools:1.31.0
  entrypoint: [sh, -euc]
  restart: on-failure:5

services:
  postgres:
    image: postgres:16.11
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *password
    networks: [database]
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 3s
      retries: 40

  # Creates or upgrades the schemas. Each step may be repeated.
  schema:
    <<: *admin-tools
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *password
    networks: [database]
    command:
      - |
        migrate() {
          temporal-sql-tool --database "$$1" create-database
          temporal-sql-tool --database "$$1" setup-schema --version 0.0
          temporal-sql-tool --database "$$1" update-schema --schema-dir "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - {source: dynamic, target: /etc/temporal/dynamic.yaml}
    networks: [default, database]
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      retries: 40

  namespace:
    <<: *admin-tools
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        temporal operator namespace describe --namespace default ||
          temporal operator namespace create --namespace default --retention 168h

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      namespace: {condition: service_completed_successfully}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]
      interval: 10s

  worker:
    build:
      context: .
      args:
        BASE: ${WORKER_BASE:-debian:13.2-slim}
    restart: unless-stopped
    depends_on:
      namespace: {condition: service_completed_successfully}
    hostname: compose-worker
    user: ${WORKER_USER:?put the UID:GID that owns the data directory in .env; see docs/cluster.md}
    init: true
    stop_grace_period: 1m
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    # A folder of the host, not a named volume, as submitters must see it too.
    volumes: ["${INFERSWEEP_DATA:-./data}:/data"]
    healthcheck:
      test: [CMD-SHELL, infersweep status | grep -q compose-worker]
      interval: 1m
      start_period: 1m

configs:
  # The server needs this file to exist.
  dynamic:
    content: "{}"

networks:
  database: {internal: true}

volumes:
  postgres:
