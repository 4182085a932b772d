// Stands for nvcc.exe. Prints its folder, what vcvarsall.bat has set, and its arguments, one to a
// line. It fails if the last of them is "fail".

#include <filesystem>
#include <iostream>
#include <string>

#include "../fake-cuda/settings.h"

int wmain(int count, wchar_t** arguments) {
  std::cout << std::filesystem::current_path().filename().u8string() << '\n'
            << setting("TOOLSET_SEEN", "none") << '\n';
  for (int i = 0; i < count; ++i)
    std::cout << std::filesystem::path(arguments[i]).u8string() << '\n';
  return std::wstring(arguments[count - 1]) == L"fail" ? 3 : 0;
}
