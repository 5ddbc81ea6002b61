name: rowkin

x-rowkin: &rowkin
  build: .
  init: true
  read_only: true
  tmpfs:
    - /tmp
  env_file:
    - path: .env
      required: false
  environment:
    ROWKIN_DATABASE_URL: ${ROWKIN_DATABASE_URL:-postgresql://rowkin:${POSTGRES_PASSWORD}@postgres/rowkin}
    ROWKIN_BROKER_URL: ${ROWKIN_BROKER_URL:-redis://redis:6379/0}
  volumes:
    - data:/data

x-after-migration: &after-migration
  migrate:
    condition: service_completed_successfully
  redis:
    condition: service_healthy

services:
  api:
    <<: *rowkin
    command: [serve, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
    depends_on: *after-migration
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 20s

  worker:
    <<: *rowkin
    command: [worker]
    depends_on: *after-migration
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import psutil; assert any('rowkin_workers.child' in p.cmdline() for p in psutil.process_iter())"]
      interval: 30s
      start_period: 20s

  migrate:
    <<: *rowkin
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: rowkin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env; see docs/deployment.md}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rowkin]
      interval: 3s
      retries: 20

  redis:
    image: redis:7
    # It holds only hints that the API sends again, so nothing is saved.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s
      retries: 20

volumes:
  data:
  postgres:
