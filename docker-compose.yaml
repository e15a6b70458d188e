# Airflow on PostgreSQL, a Spark master with two workers, and an S3 store. The settings are in deploy/settings.sh.
#   deploy/make-secrets && docker compose up --build --wait
name: rarebird

x-conditions: [&healthy {condition: service_healthy}, &done {condition: service_completed_successfully}]
x-checks: &checks {interval: 30s, timeout: 30s, retries: 5, start_period: 2m}

x-environment: &environment
  POSTGRES_HOST: postgres
  POSTGRES_PORT: "5432"
  STORE_HOST: store
  SPARK_HOST: spark-master
  AIRFLOW_HOST: api-server
  STORE_SECRET: ${STORE_SECRET:?Run deploy/make-secrets first}
  SPARK_SECRET: ${SPARK_SECRET:?Run deploy/make-secrets first}

x-airflow-environment: &airflow-environment
  <<: *environment
  OWN_HOST: scheduler # Tasks run there, and with them Spark's driver.
  POSTGRES_PASSWORD: &postgres-password ${POSTGRES_PASSWORD:?Run deploy/make-secrets first}
  AIRFLOW_PASSWORD: ${AIRFLOW_PASSWORD:?Run deploy/make-secrets first}
  AIRFLOW_API_SECRET: ${AIRFLOW_API_SECRET:?Run deploy/make-secrets first}
  AIRFLOW_JWT_SECRET: ${AIRFLOW_JWT_SECRET:?Run deploy/make-secrets first}
  AIRFLOW_FERNET_KEY: ${AIRFLOW_FERNET_KEY:?Run deploy/make-secrets first}

x-rarebird: &rarebird
  build: {context: ., dockerfile: deploy/Dockerfile}
  user: rarebird
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  environment: *environment

x-airflow: &airflow
  <<: *rarebird
  environment: *airflow-environment
  volumes: ["airflow:/var/lib/rarebird", "./dags:/opt/rarebird/dags:ro", "./include:/opt/rarebird/include:ro"]

x-worker: &worker
  <<: *rarebird
  volumes: ["./include:/opt/rarebird/include:ro"]

services:
  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    cap_drop: [ALL]
    environment: {POSTGRES_USER: airflow, POSTGRES_PASSWORD: *postgres-password}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {<<: *checks, test: [CMD, pg_isready, -h, 127.0.0.1, -U, airflow]}

  store:
    <<: *rarebird
    command: [start, store]
    healthcheck: {<<: *checks, test: [CMD, deploy/service, check, store]}
    volumes: ["store:/var/lib/rarebird"]
    ports: ["127.0.0.1:8333:8333"]

  spark-master:
    <<: *rarebird
    command: [start, spark-master]
    healthcheck: {<<: *checks, test: [CMD, deploy/service, check, spark-master]}
    environment: {<<: *environment, OWN_HOST: spark-master}

  spark-worker-1:
    <<: *worker
    command: [start, spark-worker-1]
    healthcheck: {<<: *checks, test: [CMD, deploy/service, check, spark-worker-1]}
    depends_on: {spark-master: *healthy}
    environment: {<<: *environment, OWN_HOST: spark-worker-1}

  spark-worker-2:
    <<: *worker
    command: [start, spark-worker-2]
    healthcheck: {<<: *checks, test: [CMD, deploy/service, check, spark-worker-2]}
    depends_on: {spark-master: *healthy}
    environment: {<<: *environment, OWN_HOST: spark-worker-2}

  airflow-init:
    <<: *airflow
    command: [start, airflow-init]
    depends_on: {postgres: *healthy}
    restart: "no"

  api-server:
    <<: *airflow
    command: [start, api-server]
    healthcheck: {<<: *checks, test: [CMD, deploy/service, check, api-server]}
    depends_on: {airflow-init: *done}
    ports: ["127.0.0.1:8080:8080"]

  dag-processor:
    <<: *airflow
    command: [start, dag-processor]
    healthcheck: {<<: *checks, test: [CMD, deploy/service, check, dag-processor]}
    depends_on: {airflow-init: *done}

  scheduler:
    <<: *airflow
    command: [start, scheduler]
    healthcheck: {<<: *checks, test: [CMD, deploy/service, check, scheduler]}
    depends_on: {airflow-init: *done, store: *healthy, spark-master: *healthy}

volumes: {airflow: {}, postgres: {}, store: {}}
