# Every target sets up what it needs under .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip --disable-pip-version-check install --quiet
CPP := $(shell find src -name '*.cpp' -o -name '*.hpp')
SANITIZED := build/sanitized
# A folder with etcd, helm, kubectl and the Kubernetes servers. Unless one is given, they are installed here.
KUBE_ENV := $(CURDIR)/build/kubernetes
YK_KUBE_BIN ?= $(KUBE_ENV)/bin
# The linter of the dashboard's JavaScript. Unless one is given, it is installed here.
BIOME_ENV := $(CURDIR)/build/biome
YK_BIOME ?= $(BIOME_ENV)/bin/biome

.PHONY: run test test-ldap test-browser test-kube test-sanitized wheel test-wheel test-crashes fuzz fuzz-promises fuzz-http lint format manifests bench bench-kube bench-compare build clean

run: build
	$(BIN)/yk simulate

# pytest-benchmark needs a process of its own.
test: build .venv/.extra-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 tests
	$(BIN)/pytest benchmarks

# Needs the programs slapd and openssl.
test-ldap: build .venv/.extra-test .venv/.extra-ldap
	$(BIN)/pytest -m ldap tests/admission

# Needs the program chromium.
test-browser: build .venv/.extra-test .venv/.extra-browser
	$(BIN)/pytest -m browser tests/service/dashboard tests/sim

# Starts two real API servers, each with its etcd, on loopback: the tests often wait, so two run at a time.
# The last three files need no server. They cover kubeconfigs, later versions of Kubernetes, and the example queues.
test-kube: build .venv/.extra-test $(YK_KUBE_BIN)/helm
	YK_KUBE_BIN=$(YK_KUBE_BIN) $(BIN)/pytest -m '' -n 2 --dist loadfile --no-loadscope-reorder tests/kube/live \
	tests/kube/test_kubeconfig.py tests/kube/test_newer_fields.py tests/kube/test_settings.py $(OPTIONS)

# The engine's tests under AddressSanitizer and UndefinedBehaviorSanitizer. Python itself leaks by design.
# The manual's examples are left out, since each would start another sanitized Python.
test-sanitized: .venv/.extra-test
	YK_SANITIZE=1 $(BIN)/python setup.py --quiet build --build-lib $(SANITIZED)
	PYTHONPATH=$(SANITIZED) PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	YK_SANITIZE=1 $(BIN)/pytest --capture=sys tests/engine tests/api tests/batch tests/conformance \
	--ignore tests/api/test_manual.py

# Writes the sdist and a manylinux wheel built from it to dist/. The wheel's tag follows this machine's glibc and libstdc++.
wheel: .venv/.tools
	$(PIP) build auditwheel patchelf
	rm -rf dist build/wheel
	$(BIN)/python -m build --quiet --outdir build/wheel
	PATH="$(CURDIR)/$(BIN):$$PATH" auditwheel repair --wheel-dir dist build/wheel/*.whl
	mv build/wheel/*.tar.gz dist

# Installs the wheel in an empty environment and runs it, with no compiler on the PATH and no package built from source.
test-wheel: WITHOUT_COMPILER := env PATH="$(CURDIR)/build/wheel-env/bin"
test-wheel: wheel
	rm -rf build/wheel-env
	$(PYTHON) -m venv build/wheel-env
	$(WITHOUT_COMPILER) pip --disable-pip-version-check install --quiet --only-binary :all: dist/*manylinux*.whl
	$(WITHOUT_COMPILER) yk simulate --json
	$(WITHOUT_COMPILER) python tests/conformance/check.py tests/conformance/scenarios/gang yk replay

STEPS ?= 1000000
fuzz: build .venv/.extra-test
	YK_FUZZ_STEPS=$(STEPS) $(BIN)/pytest -s tests/engine/test_state_machine.py

HISTORIES ?= 100000
fuzz-promises: build .venv/.extra-test
	YK_HISTORIES=$(HISTORIES) $(BIN)/pytest -s tests/promises/test_histories.py

KILLS ?= 200
test-crashes: build .venv/.extra-test
	YK_KILLS=$(KILLS) $(BIN)/pytest -s tests/service/state/test_crashes.py

EXAMPLES ?= 300
fuzz-http: build .venv/.extra-test
	YK_HTTP_EXAMPLES=$(EXAMPLES) $(BIN)/pytest -s tests/service/control/test_openapi.py

bench: build .venv/.extra-test
	YK_BENCH=1 $(BIN)/pytest benchmarks -q -rN --benchmark-only --benchmark-quiet $(OPTIONS)

# Fails if yk kube misses a target: against kube-scheduler, or at the start on a large cluster.
bench-kube: build .venv/.extra-test $(YK_KUBE_BIN)/helm
	YK_KUBE_BIN=$(YK_KUBE_BIN) PYTHONPATH=tests:benchmarks $(BIN)/python -m kube.throughput
	YK_KUBE_BIN=$(YK_KUBE_BIN) PYTHONPATH=tests:benchmarks $(BIN)/python -m kube.throughput --claims
	YK_KUBE_BIN=$(YK_KUBE_BIN) PYTHONPATH=tests:benchmarks $(BIN)/python -m kube.startup

# Fails if the working tree is slower than REVISION.
REVISION ?= HEAD
bench-compare: build
	$(BIN)/python benchmarks/compare_revisions.py $(REVISION) $(OPTIONS)

lint: .venv/.extra-lint $(YK_BIOME)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src tests/typed
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/python .ci/check_includes.py
	@$(BIN)/clang-format --dry-run --Werror $(CPP)
	$(YK_BIOME) lint --error-on-warnings

format: .venv/.extra-lint
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(CPP)

# Writes the plain manifests in deploy/ from the chart.
manifests: $(YK_KUBE_BIN)/helm
	HELM=$< deploy/render.sh

build: .venv/.built

clean:
	rm -rf .venv build dist src/*.egg-info src/yk/_core/*.so

$(KUBE_ENV)/bin/helm:
	@command -v micromamba >/dev/null || { echo "error: install micromamba, or set YK_KUBE_BIN to a folder with" \
	"etcd, helm, kubectl, kube-apiserver, kube-controller-manager and kube-scheduler" >&2; exit 1; }
	rm -rf $(KUBE_ENV)
	micromamba create --yes --quiet --prefix $(KUBE_ENV) --override-channels --channel conda-forge \
	kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm etcd

$(BIOME_ENV)/bin/biome:
	@command -v micromamba >/dev/null || { echo "error: install micromamba, or set YK_BIOME to the path of biome" >&2; exit 1; }
	rm -rf $(BIOME_ENV)
	micromamba create --yes --quiet --prefix $(BIOME_ENV) --override-channels --channel conda-forge biome=2.4.10

.venv/.tools:
	$(PYTHON) -m venv .venv
	$(PIP) 'setuptools>=77' 'pybind11>=3' 'Cython>=3.0.12'
	touch $@

.venv/.installed: .venv/.tools pyproject.toml
	@echo "Compiling the engine; the first time takes one to four minutes."
	$(PIP) --no-build-isolation --editable .
	touch $@

.venv/.extra-%: .venv/.installed
	$(PIP) --no-build-isolation --editable '.[$*]'
	touch $@

.venv/.built: .venv/.installed setup.py $(CPP) $(wildcard src/yk/_core/*.pyx)
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@
