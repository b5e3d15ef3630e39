EXTRA_DIST += \
	fabtests-config \
	scripts/build \
	scripts/demo \
	scripts/fabric \
	scripts/fabtests \
	scripts/fetch \
	scripts/fuzz \
	scripts/guest \
	scripts/lib \
	scripts/lint \
	scripts/simulate \
	scripts/mpi-suite \
	scripts/test
