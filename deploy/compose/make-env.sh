#!/bin/sh
# Adds to .env each secret of docker-compose.yml that it lacks. One that is there is never changed.
set -eu
cd "$(dirname "$0")/../.."
umask 077
touch .env
chmod 600 .env

for name in PORTICO_SECRET PORTICO_ADMIN_TOKEN REDIS_PASSWORD POSTGRES_PASSWORD GRAFANA_PASSWORD; do
  grep -q "^$name=" .env && continue
  value=$(openssl rand -hex 32)
  # The file's last line may have no line break.
  [ -z "$(tail -c 1 .env)" ] || echo >>.env
  echo "$name=$value" >>.env
  echo "Added $name to .env" >&2
done
