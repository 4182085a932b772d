#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/file.h"
#include "core/host.h"
#include "core/scan.h"
#include "core/team.h"
#include "r_run.h"

// The entry points that move the parts of a result: into the whole, and to and from files.
// Offsets in files count bytes.

namespace gpustats::r {
namespace {

using Lock = Rcpp::XPtr<std::shared_ptr<void>>;

std::int64_t value_bytes(SEXP x) { return TYPEOF(x) == REALSXP ? 8 : 4; }

const char* bytes_of(SEXP x) { return static_cast<const char*>(operand_of(x, 0, 0).data); }

// Of a vector from allocate_cpp(), whose first touch is to be of huge pages.
char* fresh_bytes_of(SEXP result) {
  void* values = TYPEOF(result) == REALSXP ? static_cast<void*>(REAL(result)) : INTEGER(result);
  const MemorySink huge_pages(static_cast<double*>(values),
                              Rf_xlength(result) * value_bytes(result) / kBytes<double>);
  return static_cast<char*>(values);
}

}  // namespace
}  // namespace gpustats::r

// `part` is some lines of one length. They go into `whole` from `offset` on, `stride` apart.
// [[Rcpp::export(rng = false)]]
void paste_cpp(SEXP whole, SEXP part, double offset, double lines, double stride,
               const Rcpp::List& run) {
  using namespace gpustats;
  const std::int64_t size = r::value_bytes(part);
  const std::int64_t count = Rf_xlength(part);
  const char* from = r::bytes_of(part);
  r::on_host(run, [&](const Call& call) {
    char* to = r::fresh_bytes_of(whole) + static_cast<std::int64_t>(offset) * size;
    const std::int64_t length = count / static_cast<std::int64_t>(lines);
    const Pieces pieces(count, kPageValues);
    Team(call).run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
      const Range range = pieces.at(piece);
      for (std::int64_t i = range.first, taken = 0; i < range.end(); i += taken) {
        taken = std::min(length - i % length, range.end() - i);
        const std::int64_t place = i / length * static_cast<std::int64_t>(stride) + i % length;
        std::copy_n(from + i * size, taken * size, to + place * size);
      }
    });
  });
}

// [[Rcpp::export(rng = false)]]
void mirror_cpp(SEXP result, const Rcpp::List& run) {
  using namespace gpustats;
  r::on_host(run, [&](const Call& call) { mirror(REAL(result), Rf_nrows(result), call); });
}

// The four quarters of the fingerprint, the highest first.
// [[Rcpp::export(rng = false)]]
std::vector<int> fingerprint_cpp(SEXP x, const Rcpp::List& run) {
  using namespace gpustats;
  const Operand values = r::operand_of(x, Rf_xlength(x), 1);
  std::vector<int> quarters;
  r::on_host(run, [&](const Call& call) {
    const std::uint64_t sum = fingerprint(values, call);
    for (const int shift : {48, 32, 16, 0})
      quarters.push_back(static_cast<int>(sum >> shift & 0xffff));
  });
  return quarters;
}

// [[Rcpp::export(rng = false)]]
void create_file_cpp(const std::string& path, const Rcpp::List& run) {
  using namespace gpustats;
  r::on_host(run, [&](const Call& /*call*/) { create_file(path); });
}

// Writes the first `bytes` of `values`.
// [[Rcpp::export(rng = false)]]
void write_file_cpp(const std::string& path, double offset, SEXP values, double bytes, bool eager,
                    const Rcpp::List& run) {
  using namespace gpustats;
  const Range range{static_cast<std::int64_t>(offset), static_cast<std::int64_t>(bytes)};
  const char* from = r::bytes_of(values);
  r::on_host(run, [&](const Call& call) { write_file(path, range, from, eager, call); });
}

// [[Rcpp::export(rng = false)]]
void read_file_cpp(const std::string& path, SEXP result, const Rcpp::List& run) {
  using namespace gpustats;
  const Range range{0, Rf_xlength(result) * r::value_bytes(result)};
  r::on_host(run,
             [&](const Call& call) { read_file(path, range, r::fresh_bytes_of(result), call); });
}

// [[Rcpp::export(rng = false)]]
void flush_file_cpp(const std::string& path, const Rcpp::List& run) {
  using namespace gpustats;
  r::on_host(run, [&](const Call& /*call*/) { flush_file(path); });
}

// NULL if another holds it.
// [[Rcpp::export(rng = false)]]
SEXP lock_file_cpp(const std::string& path, const Rcpp::List& run) {
  using namespace gpustats;
  const r::Lock lock(new std::shared_ptr<void>());
  r::on_host(run, [&](const Call& /*call*/) { *lock = lock_file(path); });
  return *lock ? static_cast<SEXP>(lock) : R_NilValue;
}

// [[Rcpp::export(rng = false)]]
void unlock_file_cpp(SEXP lock) { gpustats::r::Lock(lock)->reset(); }

// [[Rcpp::export(rng = false)]]
double stored_bytes_cpp(const std::string& path) { return gpustats::stored_bytes(path); }

// [[Rcpp::export(rng = false)]]
double available_disk_cpp(const std::string& folder) { return gpustats::available_disk(folder); }
