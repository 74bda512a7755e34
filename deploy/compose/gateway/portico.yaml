# Both replicas read this file, and apply changes to servers, groups, rules and limits as you save it.
publicUrl: https://${PORTICO_DOMAIN}
# The port is not published, and the proxy replaces any X-Forwarded-For that a caller sends.
listen: { host: 0.0.0.0, port: 8080, trustProxy: true }
admin: { host: 0.0.0.0, port: 9090, token: "${PORTICO_ADMIN_TOKEN}" }
redis: { url: "redis://redis:6379", password: "${REDIS_PASSWORD}" }
history: postgres://portico:${POSTGRES_PASSWORD}@postgres:5432/portico
secret: ${PORTICO_SECRET}
# Long enough for the proxy's health check to notice a replica that is stopping.
bounds: { drainDelay: 3s }

mcpServers:
  notes: { url: "http://notes:3000/mcp" }
