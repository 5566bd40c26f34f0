PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test lint wheel-check models accuracy speed

demo: .venv/installed
	.venv/bin/evolstm simulate examples/demo.yaml --out demo-output --overwrite

test: .venv/installed-for-tests
	.venv/bin/pytest --numprocesses 2 --dist worksteal

lint: .venv/installed-for-tests
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

wheel-check: .venv/installed-for-tests
	scripts/check_wheel.sh

models: .venv/installed-for-tests
	for name in evolstm evolstm-paper evolstm-zymoseptoria; do scripts/train_model.sh $$name || exit; done

accuracy: .venv/installed-for-tests
	scripts/train_baselines.sh build/baselines
	scripts/measure_accuracy.sh build/baselines

speed: .venv/installed-for-tests
	.venv/bin/pip install --quiet msasim zombi2
	for script in compare first_run features scaling samplers structure; do .venv/bin/python benchmarks/speed/$$script.py || exit; done

.venv/installed: setup.cfg
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/installed-for-tests: .venv/installed
	.venv/bin/pip install --quiet --editable '.[train,cluster,test]'
	touch $@
