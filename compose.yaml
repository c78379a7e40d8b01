# It needs two secrets in `.env`. See docs/deployment.md.
# All data is in the volume `database`, which `docker compose down --volumes` deletes.
# More workers: docker compose up --detach --scale worker=4
name: rubric-oracle

x-oracle: &oracle
  build: .
  env_file: .env
  environment:
    RUBRIC_ORACLE_DATABASE_URL: postgresql://oracle:${RUBRIC_ORACLE_DATABASE_PASSWORD:?see docs/deployment.md}@database/oracle
    RUBRIC_ORACLE_BROKER_URL: redis://queue:6379/0
    RUBRIC_ORACLE_SECRET_KEY: ${RUBRIC_ORACLE_SECRET_KEY:?see docs/deployment.md}
  depends_on:
    database: {condition: service_healthy}
    queue: {condition: service_healthy}
  init: true
  restart: unless-stopped
  stop_grace_period: 20s

services:
  web:
    <<: *oracle
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *oracle
    command: [worker]
    healthcheck: {disable: true} # The image's check asks for a page.
    deploy: {replicas: 2}

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: oracle
      POSTGRES_PASSWORD: ${RUBRIC_ORACLE_DATABASE_PASSWORD:?see docs/deployment.md}
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256mb
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, oracle]
      interval: 5s
      retries: 24
    restart: unless-stopped

  queue:
    image: redis:7
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

volumes:
  database:
