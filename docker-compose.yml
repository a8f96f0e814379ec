# See docs/deployment.md. Settings come from a file `.env` beside this one.
name: maskloop

x-maskloop: &maskloop
  build: .
  init: true
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  environment:
    # These describe the container. A value in .env would move files off the volume, or hide the server from its port.
    MASKLOOP_HOME: /data
    MASKLOOP_HOST: 0.0.0.0
    MASKLOOP_PORT: "8000"
    MASKLOOP_DATABASE_URL: ${MASKLOOP_DATABASE_URL:-postgresql://maskloop@postgres/maskloop}
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Put a long random POSTGRES_PASSWORD into .env}
    MASKLOOP_BROKER_URL: ${MASKLOOP_BROKER_URL:-redis://redis:6379/0}
    MASKLOOP_LOG_LEVEL: ${MASKLOOP_LOG_LEVEL:-info}
  volumes:
    - files:/data
    - backups:/backups
  logging: &logging
    driver: local # It rotates, so logs cannot fill the disk.
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *maskloop
  command: [maskloop, worker]
  healthcheck:
    test: [CMD-SHELL, 'maskloop workers | grep -q "^$$(hostname):"']
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  server:
    <<: *maskloop
    command: [maskloop, serve]
    hostname: server # So that it answers other containers, such as Prometheus, by this name.
    ports:
      # Plain HTTP, so only on loopback unless WEB_HOST names another address.
      - ${WEB_HOST:-127.0.0.1}:${WEB_PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from http.client import *; import os; c = HTTPConnection("127.0.0.1", os.environ["MASKLOOP_PORT"]);
          c.request("GET", "/api/health"); assert c.getresponse().status == 200
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args:
        DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  migrate:
    <<: *maskloop
    command: [maskloop, migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    command: [postgres, -c, max_connections=300, -c, shared_buffers=1GB]
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: maskloop
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    logging: *logging
    healthcheck:
      # Over TCP, which the temporary server of the first start does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=maskloop]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7.2
    command: [redis-server, --save, ""] # It only wakes workers, so it has nothing to keep.
    restart: unless-stopped
    logging: *logging
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
  files:
  backups:
