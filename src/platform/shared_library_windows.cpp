#include "platform/shared_library.h"

#ifdef _WIN32
#include <windows.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <system_error>
#include <type_traits>
#include <vector>

#include "base/error.h"

// Windows blames a missing dependency on the DLL that needs it, and would look for it on PATH,
// where another toolkit may come first. So each DLL's imports are read, and loaded before it by
// absolute path. All text is UTF-8.

namespace gpustats {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> search_folders;

// LoadLibraryExW does not take forward slashes.
fs::path to_path(const std::string& text) { return fs::u8path(text).make_preferred(); }

// Suppresses system error dialogs while it lives. A damaged DLL would open one, which nobody may be
// there to close.
class DialogsOff {
 public:
  DialogsOff() { SetThreadErrorMode(SEM_FAILCRITICALERRORS, &before_); }
  DialogsOff(const DialogsOff&) = delete;
  DialogsOff& operator=(const DialogsOff&) = delete;
  ~DialogsOff() { SetThreadErrorMode(before_, nullptr); }

 private:
  DWORD before_ = 0;
};

// The DLLs that a file imports. Empty if it is not a 64-bit DLL, which loading it will then report.
std::vector<fs::path> imports_of(const fs::path& file) {
  const std::unique_ptr<std::remove_pointer_t<HMODULE>, decltype(&FreeLibrary)> image(
      LoadLibraryExW(file.c_str(), nullptr, LOAD_LIBRARY_AS_IMAGE_RESOURCE), &FreeLibrary);
  if (!image) return {};
  // The handle is the address of the image, with the kind of mapping in its two lowest bits.
  const auto* base = reinterpret_cast<const char*>(image.get());
  base -= reinterpret_cast<std::uintptr_t>(base) % 4;
  const auto* stub = reinterpret_cast<const IMAGE_DOS_HEADER*>(base);
  const auto& header =
      reinterpret_cast<const IMAGE_NT_HEADERS64*>(base + stub->e_lfanew)->OptionalHeader;
  if (header.Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC) return {};
  const DWORD table = header.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  if (table == 0) return {};
  std::vector<fs::path> names;
  for (const auto* entry = reinterpret_cast<const IMAGE_IMPORT_DESCRIPTOR*>(base + table);
       entry->Name != 0; ++entry) {
    names.emplace_back(base + entry->Name);
  }
  return names;
}

class Loader {
 public:
  explicit Loader(const fs::path& wanted) : wanted_(wanted), folders_(search_folders) {
    if (wanted.has_parent_path()) folders_.insert(folders_.begin(), wanted.parent_path());
  }

  HMODULE load(const fs::path& name) {
    HMODULE module = nullptr;
    if (GetModuleHandleExW(0, name.c_str(), &module) != 0) return module;
    const fs::path file = locate(name);
    DWORD search_flags = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
    if (file.has_parent_path()) {
      load_imports(file);
      search_flags |= LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR;
    }
    module = LoadLibraryExW(file.c_str(), nullptr, search_flags);
    if (module == nullptr) fail(file, GetLastError());
    return module;
  }

 private:
  // A name that is in none of our folders stays bare, for Windows to find among its own.
  [[nodiscard]] fs::path locate(const fs::path& name) const {
    for (const fs::path& folder : folders_) {
      std::error_code unreadable;
      if (fs::exists(folder / name, unreadable)) return folder / name;
    }
    return name;
  }

  // DLLs may import each other, so each is visited only once.
  void load_imports(const fs::path& file) {
    if (std::find(visited_.begin(), visited_.end(), file) != visited_.end()) return;
    visited_.push_back(file);
    for (const fs::path& name : imports_of(file)) load(name);
  }

  [[noreturn]] void fail(const fs::path& file, DWORD code) const {
    const char* fault = "could not be loaded";
    if (code == ERROR_MOD_NOT_FOUND) fault = "was not found";
    if (code == ERROR_PROC_NOT_FOUND) fault = "needs another version of a DLL that it imports";
    if (code == ERROR_BAD_EXE_FORMAT) fault = "is not a 64-bit DLL";
    throw Error(Failure::library, "Can't load " + wanted_.u8string() + " (" + file.u8string() +
                                      " " + fault + "; Windows error " + std::to_string(code) +
                                      ").");
  }

  fs::path wanted_;
  std::vector<fs::path> folders_;
  std::vector<fs::path> visited_;
};

HMODULE load_with_imports(const fs::path& name) {
  const DialogsOff quiet;
  return Loader(name).load(name);
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& name)
    : name_(name), handle_(load_with_imports(to_path(name))) {}

void SharedLibrary::search_in(const std::string& folder) {
  const fs::path path = to_path(folder);
  if (std::find(search_folders.begin(), search_folders.end(), path) == search_folders.end()) {
    search_folders.push_back(path);
  }
}

std::string SharedLibrary::file_of(const char* /*function_name*/) const {
  std::wstring file(UNICODE_STRING_MAX_CHARS, L'\0');
  file.resize(GetModuleFileNameW(static_cast<HMODULE>(handle_), file.data(),
                                 static_cast<DWORD>(file.size())));
  return fs::path(file).u8string();
}

void* SharedLibrary::address(const char* name) const {
  const FARPROC found = GetProcAddress(static_cast<HMODULE>(handle_), name);
  if (found == nullptr) {
    throw Error(Failure::library, "Can't load " + name_ + " (it has no function " + name + ").");
  }
  return reinterpret_cast<void*>(found);
}

}  // namespace gpustats
#endif
