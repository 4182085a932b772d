#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/call.h"

// File input and output for results on disk. R's connections cannot write at an offset past 2 GB on
// every system, wait for the disk, or say why a write failed; and through a memory map, a full disk
// is a fatal signal. Every failure is an Error of the kind `disk`.

namespace gpustats {

// Creates the file, or truncates it.
void create_file(const std::string& path);

// Writes a range of the bytes of an existing file. With `eager`, Linux starts to flush them to the
// disk at once.
void write_file(const std::string& path, Range bytes, const char* from, bool eager,
                const CallContext& call);

void read_file(const std::string& path, Range bytes, char* to, const CallContext& call);

// Returns when all that was written to the file is on the disk.
void flush_file(const std::string& path);

// Creates the file if need be, and locks it for as long as the result lives. Null if it is locked
// already. On a file system without locks, it always succeeds.
std::shared_ptr<void> lock_file(const std::string& path);

// The disk space that a file takes, which is less than its size if it is sparse. 0 if there is no
// file.
double stored_bytes(const std::string& path);

}  // namespace gpustats
