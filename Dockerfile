FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

# Agents and checks use the toolchains of this image. Extend it with those that your projects need.
FROM node:22-bookworm-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      bubblewrap ca-certificates git git-lfs openssh-client socat \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
COPY --from=build /app/examples examples
RUN ln -s /app/bin/breakwater.js /usr/local/bin/breakwater \
 && install -d -o node -g node -m 700 /data

ENV BREAKWATER_HOME=/data
USER node
VOLUME /data
EXPOSE 7420
ENTRYPOINT ["node", "/app/bin/breakwater.js"]
CMD ["--help"]
