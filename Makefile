PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
UV_VERSION := 0.14.1
BIN := .venv/bin
READY := .venv/ready

.PHONY: setup demo up cluster test test-cluster lint lock docs bench

setup: $(READY)

demo: $(READY)
	@scripts/demo

up: $(READY)
	@exec scripts/airflow serve

cluster: $(READY) .venv/seaweedfs
	@exec $(BIN)/python scripts/cluster.py

test: lint .venv/seaweedfs .venv/docker-compose .venv/mlflow-server .venv/spark.jsa
	$(BIN)/python -m compileall -q pipelines
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-cluster: .venv/seaweedfs .venv/spark.jsa
	$(BIN)/pytest -m slow

.venv/spark.jsa: $(READY)
	rm -f $@
	$(BIN)/python scripts/precompile_spark.py $@

.venv/seaweedfs .venv/docker-compose: | $(READY)
	$(BIN)/python scripts/conda_package.py $(@F) $@ || { rm -rf $@; exit 1; }

# MLflow's server pins libraries of its own.
.venv/mlflow-server: | $(READY)
	$(BIN)/uv venv --quiet --python $(BIN)/python $@
	$(BIN)/uv pip install --quiet --python $@/bin/python $$(sed -n 's/^mlflow-skinny/mlflow/p' requirements.txt) || { rm -rf $@; exit 1; }

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraints requirements.txt --group structure-peers
	$(BIN)/python -m benchmarks $(ONLY)

docs: $(READY)
	$(BIN)/python scripts/write_settings.py

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --upgrade --python-version $(PYTHON_VERSION) --all-extras --group dev \
		--no-annotate --no-header pyproject.toml -o requirements.txt

$(BIN)/uv:
	@command -v $(PYTHON) >/dev/null || { echo "Python $(PYTHON_VERSION) is needed. Name its program: make PYTHON=..."; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==$(UV_VERSION)

$(READY): requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	$(BIN)/python scripts/install_jdk.py
	@echo "Compiling the kernels."
	@$(BIN)/rarebird run --recipe example --set train.learners=[auto,forest,aode] --out .venv/warm-up >.venv/warm-up.log 2>&1 \
		|| { cat .venv/warm-up.log; exit 1; }
	@rm -r .venv/warm-up
	@touch $@
