# Two replicas behind HTTPS, with Redis, PostgreSQL and the example server. See docs/deployment.md.
#
#   deploy/compose/make-env.sh
#   docker compose up --build --wait
name: portico

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: { driver: local }

x-gateway: &gateway
  <<: *service
  build: { context: ., target: gateway }
  # For the variables that your own servers' entries name.
  env_file: [{ path: .env, required: false }]
  environment:
    PORTICO_DOMAIN: ${PORTICO_DOMAIN:-localhost}
    PORTICO_SECRET: ${PORTICO_SECRET:?run deploy/compose/make-env.sh first}
    PORTICO_ADMIN_TOKEN: ${PORTICO_ADMIN_TOKEN:?run deploy/compose/make-env.sh first}
    REDIS_PASSWORD: ${REDIS_PASSWORD:?run deploy/compose/make-env.sh first}
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/compose/make-env.sh first}
  # A folder, because a mount of one file goes stale when an editor replaces the file.
  volumes: [./deploy/compose/gateway:/etc/portico:ro]
  read_only: true
  # npx installs stdio servers into the home folder, and runs them from there.
  tmpfs: [/tmp, "/home/node:exec,uid=1000,gid=1000"]
  cap_drop: [ALL]
  networks: [default, state]
  depends_on:
    redis: { condition: service_healthy }
    # Records wait for it, and calls do not.
    postgres: { condition: service_started }
  # bounds.drainDelay, then bounds.drain, then time to stop stdio servers and write out the log.
  stop_grace_period: 40s

services:
  proxy:
    <<: *service
    image: caddy:2-alpine
    environment:
      PORTICO_DOMAIN: ${PORTICO_DOMAIN:-localhost}
    ports:
      - ${PORTICO_BIND:-127.0.0.1}:80:80
      - ${PORTICO_BIND:-127.0.0.1}:443:443
    volumes:
      - ./deploy/compose/caddy:/etc/caddy:ro
      - certificates:/data
    depends_on:
      gateway-1: { condition: service_healthy }
      gateway-2: { condition: service_healthy }

  gateway-1:
    <<: *gateway
    ports: [127.0.0.1:9090:9090]

  gateway-2: *gateway

  redis:
    <<: *service
    image: redis:7-alpine
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?run deploy/compose/make-env.sh first}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run deploy/compose/make-env.sh first}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 1m
    volumes: [redis:/data]
    networks: [state]

  postgres:
    <<: *service
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: portico
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run deploy/compose/make-env.sh first}
    healthcheck:
      # Over TCP, which the server that sets up a new volume does not listen on.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, portico]
      interval: 5s
      start_period: 1m
    shm_size: 256m
    volumes: [postgres:/var/lib/postgresql/data]
    networks: [state]

  notes:
    <<: *service
    build: { context: ., target: example }
    read_only: true
    cap_drop: [ALL]

  prometheus:
    <<: *service
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    ports: [127.0.0.1:9091:9090]
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./helm/monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run deploy/compose/make-env.sh first}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/portico.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports: [127.0.0.1:3000:3000]
    volumes:
      - ./deploy/compose/grafana:/etc/grafana/provisioning:ro
      - ./helm/monitoring/dashboard.json:/etc/dashboards/portico.json:ro
      - grafana:/var/lib/grafana

networks:
  state: { internal: true }

volumes:
  certificates:
  redis:
  postgres:
  prometheus:
  grafana:
