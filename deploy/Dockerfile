# One image serves the store, Spark and Airflow, so the driver and its executors have the same libraries.
FROM python:3.14-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends make openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 rarebird \
    && install -d -o rarebird /opt/rarebird /var/lib/rarebird
USER rarebird
WORKDIR /opt/rarebird
COPY --chown=rarebird . .
RUN make setup .venv/seaweedfs && rm -rf ~/.cache
ENV STATE=/var/lib/rarebird LISTEN=0.0.0.0
ENTRYPOINT ["deploy/service"]
