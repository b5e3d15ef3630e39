# scripts/fuzz builds these with libFuzzer. Elsewhere they are only compiled, for the linters.
fuzzers = test/fuzz/decoder test/fuzz/parsers test/fuzz/receiver
EXTRA_PROGRAMS = $(fuzzers)
fuzzers: config.h
	$(MAKE) $(AM_MAKEFLAGS) $(fuzzers)
.PHONY: fuzzers

check-local: $(test_fuzz_decoder_OBJECTS) $(test_fuzz_parsers_OBJECTS) $(test_fuzz_receiver_OBJECTS)

test_fuzz_decoder_SOURCES = test/fuzz/decoder.c test/fuzz/fuzz.h
test_fuzz_decoder_LDADD = libcore.la
test_fuzz_decoder_LDFLAGS = -XCClinker -fsanitize=fuzzer
test_fuzz_parsers_SOURCES = test/fuzz/parsers.c prov/fi/name.c
# Flags of its own give it a name.o apart from the provider's.
test_fuzz_parsers_CFLAGS = $(AM_CFLAGS)
test_fuzz_parsers_LDADD = libcore.la $(FABRIC_LIBS)
test_fuzz_parsers_LDFLAGS = -XCClinker -fsanitize=fuzzer
test_fuzz_receiver_LDADD = $(sim_libs)
test_fuzz_receiver_LDFLAGS = -XCClinker -fsanitize=fuzzer
