# A stock PostgreSQL for trying sqlir:
#   docker compose up --wait
#   export SQLIR_URL=postgresql://postgres:sqlir@127.0.0.1:5432/sqlir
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
    healthcheck:
      # Over TCP, because the image's first, temporary server answers on the socket while it is still setting up.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=postgres", "--dbname=sqlir"]
      interval: 2s
      timeout: 3s
      retries: 30

volumes:
  data:
