PYTHON ?= python3
# $(WITH) EXTRAS ... is Python with ROS 2 and those extras of setup.py.
WITH = $(PYTHON) tools/environment.py
TESTING = lint,test,plot,parquet,peers
# Tests with real processes mostly wait, each in its own domain, so this may exceed the cores.
JOBS ?= 4

.PHONY: demo test bench scorecard mutate soak

demo:
	@$(WITH) plot -m so101_governor demo $(ARGS)

test:
	$(WITH) $(TESTING) -m ruff check .
	$(WITH) $(TESTING) -m ruff format --check .
	$(WITH) $(TESTING) -m mypy
	$(WITH) $(TESTING) -m pytest -n $(JOBS) --dist worksteal $(ARGS)

bench:
	$(WITH) $(TESTING) -m benchmarks.steps
	$(WITH) $(TESTING) -m benchmarks.node

scorecard:
	$(WITH) $(TESTING) -m benchmarks.scorecard $(ARGS)

mutate:
	$(WITH) $(TESTING),mutate -m benchmarks.mutation

soak:
	$(WITH) $(TESTING) -m benchmarks.soak $(ARGS)
