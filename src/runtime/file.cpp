#include "runtime/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "runtime/task_group.h"

#ifdef _WIN32
#include <sys/locking.h>
#else
#include <sys/file.h>
#include <sys/resource.h>
#endif

namespace gpustats {
namespace {

constexpr std::int64_t kFileChunkBytes = 8 * kMiB;

#ifdef _WIN32
constexpr int kOpenFlags = O_BINARY | O_NOINHERIT;
std::int64_t seek_to(int file, std::int64_t offset) { return _lseeki64(file, offset, SEEK_SET); }
int wait_for_disk(int file) { return _commit(file); }
bool try_lock(int file) { return _locking(file, _LK_NBLCK, 1) == 0 || errno != EACCES; }
bool within_file_size_limit(std::int64_t /*size*/) { return true; }
#else
constexpr int kOpenFlags = O_CLOEXEC;
std::int64_t seek_to(int file, std::int64_t offset) { return lseek(file, offset, SEEK_SET); }
int wait_for_disk(int file) { return fsync(file); }
bool try_lock(int file) { return flock(file, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK; }
// A write past `ulimit -f` would end the process.
bool within_file_size_limit(std::int64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || static_cast<rlim_t>(size) <= limit.rlim_cur;
}
#endif

class File {
 public:
  File(const std::string& path, int mode)
      : path_(path),
        reads_(mode == O_RDONLY),
        descriptor_(open(path.c_str(), mode | kOpenFlags, 0666)) {
    require(descriptor_ >= 0);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  // `io` is read() or write(), either of which may stop short.
  template <class Io, class Byte>
  void transfer(Io io, Range bytes, Byte* memory) const {
    require(seek_to(descriptor_, bytes.first) >= 0);
    for (std::int64_t done = 0; done < bytes.count;) {
      const auto moved = io(descriptor_, memory + done, static_cast<unsigned>(bytes.count - done));
      if (moved < 0 && errno == EINTR) continue;
      require(moved > 0, moved == 0 ? EIO : errno);
      done += moved;
    }
  }

  void start_flush([[maybe_unused]] Range bytes) const {
#ifdef __linux__
    sync_file_range(descriptor_, bytes.first, bytes.count, SYNC_FILE_RANGE_WRITE);
#endif
  }
  [[nodiscard]] bool lock() const { return try_lock(descriptor_); }
  void flush() const { require(wait_for_disk(descriptor_) == 0); }
  // A network file system may report a failed write only now.
  void close() { require(::close(std::exchange(descriptor_, -1)) == 0); }

  void require(bool succeeded) const { require(succeeded, errno); }
  void require(bool succeeded, int reason) const {
    if (succeeded) return;
    throw Error(Failure::disk, std::string("Can't ") + (reads_ ? "read \"" : "write \"") + path_ +
                                   "\": " + std::generic_category().message(reason) + ".");
  }

 private:
  std::string path_;
  bool reads_;
  int descriptor_;
};

}  // namespace

void create_file(const std::string& path) { File(path, O_WRONLY | O_CREAT | O_TRUNC).close(); }

// Writes on one thread, since a file system admits one writer to a file at a time.
void write_file(const std::string& path, Range bytes, const char* from, bool eager,
                const CallContext& call) {
  File file(path, O_WRONLY);
  file.require(within_file_size_limit(bytes.end()), EFBIG);
  TaskGroup tasks(call);
  const Chunks chunks(bytes.count, kFileChunkBytes, bytes.first);
  for (std::int64_t index = 0; index < chunks.count(); ++index) {
    const Range chunk = chunks.at(index);
    const Range in_file{bytes.first + chunk.first, chunk.count};
    file.transfer(write, in_file, from + chunk.first);
    if (eager) file.start_flush(in_file);
    tasks.checkpoint();
  }
  file.close();
}

void read_file(const std::string& path, Range bytes, char* to, const CallContext& call) {
  const Chunks chunks(bytes.count, kFileChunkBytes);
  TaskGroup(call).run(chunks.count(), [&](std::int64_t index, int /*thread*/) {
    const Range chunk = chunks.at(index);
    File(path, O_RDONLY).transfer(read, {bytes.first + chunk.first, chunk.count}, to + chunk.first);
  });
}

void flush_file(const std::string& path) { File(path, O_WRONLY).flush(); }

std::shared_ptr<void> lock_file(const std::string& path) {
  const auto file = std::make_shared<File>(path, O_WRONLY | O_CREAT);
  return file->lock() ? file : nullptr;
}

double stored_bytes(const std::string& path) {
#ifdef _WIN32
  struct _stat64 info {};
  return _stat64(path.c_str(), &info) == 0 ? static_cast<double>(info.st_size) : 0;
#else
  struct stat info {};
  return stat(path.c_str(), &info) == 0 ? 512 * static_cast<double>(info.st_blocks) : 0;
#endif
}

}  // namespace gpustats
