stopifnot("run scripts/test-install" = file.exists(c(fake_cuda, cuda_12, tarball)))

# Preset variables would hide faults of detection and of the rpath.
withr::local_envvar(.local_envir = testthat::teardown_env(), c(
  CUDA_HOME = NA, CUDA_PATH = NA, CUDAHOSTCXX = NA, NVCC_CCBIN = NA, LIBRARY_PATH = NA,
  LD_LIBRARY_PATH = NA, CUDA_VISIBLE_DEVICES = NA, GPUSTATS_CUDA = NA, GPUSTATS_CUDA_ARCHS = NA
))
