FROM node:24-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json ./
# Native modules come prebuilt in their packages, so no install script has to run.
RUN npm ci --ignore-scripts --no-audit

# The example server of docker-compose.yml. It is built on the MCP SDK, which the gateway does without.
FROM dependencies AS example
COPY examples/server.js ./
ENV HOST=0.0.0.0 PORT=3000
USER 1000:1000
CMD ["node", "server.js"]

# Packing compiles the source and picks the files, so the image holds just what the npm package does.
FROM dependencies AS build
COPY . ./
RUN npm pack --silent && tar -xzf portico-*.tgz --exclude=node_modules && npm prune --omit=dev --ignore-scripts --no-audit

FROM node:24-slim AS gateway
# As process 1, Node would never reap what stdio servers leave behind.
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -rf /var/lib/apt/lists/*
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/package /app
COPY deploy/image/portico.yaml /etc/portico/
RUN chmod +x /app/dist/cli/main.js \
  && ln -s /app/dist/cli/main.js /usr/local/bin/portico \
  && install -d -o 1000 -g 1000 -m 700 /var/lib/portico
ENV NODE_ENV=production HOME=/home/node
# Every command finds portico.yaml here, so `docker exec ... portico token` needs no flag.
WORKDIR /etc/portico
# The base image's "node" user, by number, because Kubernetes cannot check runAsNonRoot against a name.
USER 1000:1000
EXPOSE 8080 9090
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:9090/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["tini", "--", "portico"]
CMD ["serve"]
