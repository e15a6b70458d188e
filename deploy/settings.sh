# Every setting of the stack, for Compose and for `make cluster` alike. The environment overrides the first block.
: "${STATE:?names the folder for the data of the services}"
: "${LISTEN:=127.0.0.1}" "${OWN_HOST:=127.0.0.1}"
: "${POSTGRES_HOST:=127.0.0.1}" "${STORE_HOST:=127.0.0.1}" "${SPARK_HOST:=127.0.0.1}" "${AIRFLOW_HOST:=127.0.0.1}"
: "${POSTGRES_PORT:=5433}" "${STORE_PORT:=8333}" "${SPARK_PORT:=7077}" "${AIRFLOW_PORT:=8080}"
: "${WORKER_CORES:=1}" "${WORKER_MEMORY:=2g}"
: "${RAREBIRD_DAGS:=$root/dags}" "${RAREBIRD_RUNS:=s3://rarebird/runs}"
export RAREBIRD_RUNS POSTGRES_PORT STORE_PORT SPARK_PORT AIRFLOW_PORT

# Executors inherit these from their worker.
export AWS_ENDPOINT_URL="http://$STORE_HOST:$STORE_PORT" AWS_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true
export AWS_ACCESS_KEY_ID=rarebird AWS_SECRET_ACCESS_KEY="${STORE_SECRET:-}"
export SPARK_CONF_DIR="$STATE/spark-conf" SPARK_LOCAL_IP="$OWN_HOST" SPARK_DAEMON_MEMORY=256m
export SPARK_DAEMON_JAVA_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

export AIRFLOW_HOME="$STATE/airflow"
export AIRFLOW_CONN_SPARK_DEFAULT="{\"conn_type\": \"spark\", \"host\": \"spark://$SPARK_HOST:$SPARK_PORT\"}"
export AIRFLOW__DATABASE__SQL_ALCHEMY_CONN="postgresql+psycopg://airflow:${POSTGRES_PASSWORD:-}@$POSTGRES_HOST:$POSTGRES_PORT/postgres"
export AIRFLOW__CORE__DAGS_FOLDER="$RAREBIRD_DAGS" AIRFLOW__CORE__PLUGINS_FOLDER="$root/plugins"
export AIRFLOW__CORE__LOAD_EXAMPLES=false AIRFLOW__CORE__PARALLELISM=4 AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL=10
export AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS=admin:admin
export AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE="$AIRFLOW_HOME/passwords.json"
export AIRFLOW__CORE__EXECUTION_API_SERVER_URL="http://$AIRFLOW_HOST:$AIRFLOW_PORT/execution/"
export AIRFLOW__API__HOST="$LISTEN" AIRFLOW__API__PORT="$AIRFLOW_PORT" AIRFLOW__API__BASE_URL="http://127.0.0.1:$AIRFLOW_PORT"
# With a secret of its own in each service, the UI would look healthy and every task would fail.
export AIRFLOW__API_AUTH__JWT_SECRET="${AIRFLOW_JWT_SECRET:-}" AIRFLOW__API__SECRET_KEY="${AIRFLOW_API_SECRET:-}"
export AIRFLOW__CORE__FERNET_KEY="${AIRFLOW_FERNET_KEY:-}"

spark_defaults() {
  cat <<END
spark.authenticate true
spark.authenticate.secret $SPARK_SECRET
spark.master.rest.enabled false
spark.ui.enabled false
spark.driver.host $OWN_HOST
spark.worker.cleanup.enabled true
spark.executor.memory 512m
spark.executor.extraJavaOptions $SPARK_DAEMON_JAVA_OPTS
spark.driver.extraJavaOptions $SPARK_DAEMON_JAVA_OPTS
END
}
