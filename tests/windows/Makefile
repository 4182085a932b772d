# Adds to the fakes the programs that tests/windows runs under wine.

OS = windows
include tests/fake-cuda/Makefile

PACKAGE := $(filter-out src/r_% src/Rcpp%,$(shell Rscript tools/sources.R package))
SIMD = $(filter %_avx2.cpp %_avx512.cpp %_portable.cpp,$(PACKAGE))
APART = $(SYSTEM) src/platform/system_limits.cpp $(SIMD)
# As configure.win sets them. The optimiser is what spills vectors to the stack.
$(call objects,$(SIMD)): CXXFLAGS += -O2 -Wa,-muse-unaligned-vector-move
CXXFLAGS += -DGPUSTATS_UNALIGNED_MOVES -Wall -Wextra -Werror

all: $(OUT)/client.exe $(OUT)/echo.exe $(OUT)/other_version.dll

$(OUT)/core.o: $(filter-out $(APART),$(PACKAGE))
$(OUT)/client.exe: $(OUT)/core.o $(call objects,tests/windows/client.cpp $(APART))
$(OUT)/echo.exe: $(call objects,tests/windows/echo.cpp)

$(OUT)/client.exe $(OUT)/echo.exe:
	$(CXX) -municode $^ -o $@ $(LDFLAGS)

# Built for Microsoft's ABI, by another compiler and linker than the program that loads it.
$(OUT)/other_version.dll: tests/windows/other_version.cpp $(BLAS_LT)
	x86_64-w64-mingw32-dlltool -D $(notdir $(BLAS_LT)) -l $(OUT)/lt.lib -d tests/windows/cublas_lt.def
	clang++ --target=x86_64-pc-windows-msvc -Isrc -c $< -o $(OUT)/other_version.obj
	lld-link -dll -noentry -nodefaultlib $(OUT)/other_version.obj $(OUT)/lt.lib -out:$@
