#pragma once

#include <cstdint>

#include "linalg/array_op.h"
#include "runtime/call.h"

// The C edge of the CUDA library, which may come from another compiler than the package's own.
// No exception and no owned memory crosses it.

namespace gpustats {

constexpr std::int32_t kAbiVersion = 7;

// A function's status is 0, a Failure with its text in AbiMessage, or this: a callback said stop.
constexpr std::int32_t kAbiStopped = -1;

struct AbiMessage {
  char text[4096];
};

// Device memory of the library's own, not counting CUDA's and cuBLAS's.
struct DeviceUsage {
  std::int64_t held_bytes;       // kept for the next call
  std::int64_t last_call_bytes;  // held while the latest call ran
  std::int64_t array_bytes;      // in DeviceArrays, which the two above leave out
  std::int64_t total_bytes;      // of the card in use
};

extern "C" {

// A Sink and a CallContext. A callback returns non-zero to stop the call.
struct AbiCall {
  Resources resources;
  std::int64_t page_phase;
  void* context;
  std::int32_t (*prepare)(void* context, std::int64_t first, std::int64_t count);
  std::int32_t (*store)(void* context, std::int64_t first, std::int64_t count, const double*);
  std::int32_t (*poll)(void* context, double fraction_done);
};

struct AbiTable {
  std::int32_t (*search_in)(const char* folder, AbiMessage*);
  std::int32_t (*load_toolkit)(AbiMessage* files_by_line, AbiMessage*);
  std::int32_t (*load_solver)(AbiMessage* file, AbiMessage*);
  std::int32_t (*open_device)(std::int32_t device, AbiMessage*);
  std::int32_t (*distances)(const DistanceJob*, const AbiCall*, RunStats*, AbiMessage*);
  std::int32_t (*product)(const PairwiseProblem*, const AbiCall*, RunStats*, AbiMessage*);
  std::int32_t (*neighbours)(const NeighbourJob*, const AbiCall*, RunStats*, AbiMessage*);
  std::int32_t (*linkage)(const HclustJob*, const AbiCall*, RunStats*, AbiMessage*);
  std::int32_t (*associations)(const AssociationJob*, const AbiCall*, RunStats*, AbiMessage*);
  std::int32_t (*cor_pairs)(const CorPairsJob*, const AbiCall*, RunStats*, AbiMessage*);
  std::int32_t (*hold)(const MatrixView*, DType, const AbiCall*, MatrixView* held, AbiMessage*);
  void (*let_go)();
  std::int32_t (*allocate)(std::int64_t size, const AbiCall*, double** values, AbiMessage*);
  void (*free)(const double* values);
  std::int32_t (*upload)(const MatrixView*, double* to, const AbiCall*, RunStats*, AbiMessage*);
  std::int32_t (*download)(const Array*, const AbiCall*, RunStats*, AbiMessage*);
  std::int32_t (*run_array_op)(const ArrayOpJob*, const AbiCall*, std::int32_t* status,
                               AbiMessage*);
  void (*usage)(DeviceUsage*);
  void (*release)();
};

// The library's one export. Null unless `version` is its own kAbiVersion.
using AbiEntry = const AbiTable*(std::int32_t version);

}  // extern "C"

// Each compiler checks for itself that it lays these out as the other does.
static_assert(sizeof(void*) != 8 || (sizeof(MatrixView) == 48 && sizeof(PairwiseProblem) == 104 &&
                                     sizeof(DistanceJob) == 136 && sizeof(NeighbourJob) == 144 &&
                                     sizeof(HclustJob) == 216 && sizeof(RunStats) == 48 &&
                                     sizeof(AssociationJob) == 160 && sizeof(CorPairsJob) == 176 &&
                                     sizeof(ArrayOpJob) == 120 && sizeof(AbiCall) == 56));

constexpr const char* kAbiEntryName = "gpustats_cuda_table";

}  // namespace gpustats
