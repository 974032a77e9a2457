# A stock PostgreSQL for trying sqlir:
#   docker compose up --wait
#   export SQLIR_URL=postgresql://postgres:sqlir@127.0.0.1:5432/sqlir
#
# A Citus coordinator with two workers, which keep nothing once they are removed:
#   docker compose --profile citus up --wait
#   export SQLIR_URL=postgresql://postgres:sqlir@127.0.0.1:5433/sqlir

x-citus-node: &citus-node
  profiles: [citus]
  image: citusdata/citus:13.0
  environment:
    POSTGRES_DB: sqlir
    POSTGRES_PASSWORD: ${SQLIR_PASSWORD:-sqlir}
    # With which the nodes log in to each other.
    PGPASSWORD: ${SQLIR_PASSWORD:-sqlir}
  command: postgres -c wal_level=logical -c citus.enable_statistics_collection=off
  shm_size: 256mb
  healthcheck: &healthcheck
    # Over TCP, because the image's first, temporary server answers on the socket while it is still setting up.
    test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=postgres", "--dbname=sqlir"]
    interval: 2s
    timeout: 3s
    retries: 30

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: sqlir
      POSTGRES_PASSWORD: ${SQLIR_PASSWORD:-sqlir}
    ports:
      - "127.0.0.1:${SQLIR_PORT:-5432}:5432"
    shm_size: 256mb
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck: *healthcheck

  worker-1: *citus-node
  worker-2: *citus-node

  coordinator:
    <<: *citus-node
    ports:
      - "127.0.0.1:${SQLIR_CITUS_PORT:-5433}:5432"
    depends_on:
      worker-1: {condition: service_healthy}
      worker-2: {condition: service_healthy}
    healthcheck:
      <<: *healthcheck
      # It is healthy once it has its workers.
      test:
        - CMD
        - psql
        - --host=127.0.0.1
        - --username=postgres
        - --dbname=sqlir
        - --command=select citus_set_coordinator_host('coordinator', 5432) where not exists (select from pg_dist_node)
        - --command=select citus_add_node(name, 5432) from unnest('{worker-1,worker-2}'::text[]) name where name not in (select nodename from pg_dist_node)
      timeout: 30s

volumes:
  data:
