# Builds the fake CUDA in $(OUT), for Linux or, with OS=windows, for Windows: our CUDA library with
# its host code and functors as they are, and a driver, cuBLAS and cuSOLVER that need no GPU.
# Run it from the top of the checkout, with CUDA_INCLUDE set to the toolkit's headers.

HERE = tests/fake-cuda
CXXFLAGS = -std=c++17 -O0 -ffp-contract=off -I$(OUT) -Isrc -idirafter $(CUDA_INCLUDE)
objects = $(patsubst %.cpp,$(OUT)/objects/%.o,$(1))

BLAS_MAJOR := $(shell sed -n 's/^.define CUBLAS_VER_MAJOR //p' $(CUDA_INCLUDE)/cublas_api.h)
SOLVER_MAJOR := $(shell sed -n 's/^ *.define CUSOLVER_VER_MAJOR //p' $(CUDA_INCLUDE)/cusolver_common.h)
SYSTEM = $(wildcard src/platform/shared_library_*.cpp)
HOST_CODE := $(filter-out %.cu $(SYSTEM),$(shell Rscript tools/sources.R cuda))
# Each replaces a .cu file of that feature, or the CUDA runtime, and may call the CPU's code.
KERNELS = $(patsubst %,$(HERE)/%.cpp,association copies distance hclust knn pairwise runtime) \
  src/hclust/cpu/agglomerate.cpp src/platform/nvidia_driver.cpp src/runtime/memory_sink.cpp
$(shell mkdir -p $(OUT) && Rscript tools/sources.R build-id $(OUT))

ifeq ($(OS),windows)
CXX = x86_64-w64-mingw32-g++-posix
LDFLAGS = -static
DRIVER = $(OUT)/driver/nvcuda.dll
BLAS = $(OUT)/toolkit/cublas64_$(BLAS_MAJOR).dll
BLAS_LT = $(OUT)/toolkit/cublasLt64_$(BLAS_MAJOR).dll
LIBRARY = $(OUT)/gpustats_cuda.dll
else
CXXFLAGS += -fPIC -fvisibility=hidden
LDFLAGS = -Wl,-soname,$(@F),--disable-new-dtags,-rpath,'$$ORIGIN/toolkit' -pthread -ldl
DRIVER = $(OUT)/driver/libcuda.so.1
BLAS = $(OUT)/toolkit/libcublas.so.$(BLAS_MAJOR)
BLAS_LT = $(OUT)/toolkit/libcublasLt.so.$(BLAS_MAJOR)
SOLVER = $(OUT)/toolkit/libcusolver.so.$(SOLVER_MAJOR)
LIBRARY = $(OUT)/gpustats_cuda.so
endif

all: $(LIBRARY) $(DRIVER) $(BLAS) $(SOLVER)

$(LIBRARY): $(OUT)/host.o $(OUT)/kernels.o $(call objects,$(SYSTEM))
$(OUT)/host.o: $(HERE)/for_each_index.h $(HOST_CODE)
$(OUT)/kernels.o: $(KERNELS)
$(OUT)/kernels.o: CXXFLAGS += -O1
$(call objects,$(HERE)/cublas.cpp): CXXFLAGS += -O3
$(DRIVER): $(call objects,$(HERE)/driver.cpp)
$(BLAS_LT): $(call objects,$(HERE)/cublas_lt.cpp)
$(BLAS): $(call objects,$(HERE)/cublas.cpp) $(BLAS_LT)
$(SOLVER): $(call objects,$(HERE)/cusolver.cpp)
$(SOLVER): LDFLAGS += -llapack

$(LIBRARY) $(DRIVER) $(BLAS) $(BLAS_LT) $(SOLVER):
	@mkdir -p $(@D)
	$(CXX) -shared $^ -o $@ $(LDFLAGS)

$(OUT)/objects/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

# Several files, compiled as one.
$(OUT)/host.o $(OUT)/kernels.o $(OUT)/core.o:
	@mkdir -p $(@D)
	printf '#include "%s"\n' $^ | $(CXX) $(CXXFLAGS) -I. -x c++ -c - -o $@
