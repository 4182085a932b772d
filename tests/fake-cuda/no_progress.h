#pragma once

#include "runtime/call.h"

namespace gpustats {

// A Progress that reports nothing and never cancels the call.
class NoProgress final : public Progress {
 public:
  void poll(double /*fraction_done*/) override {}
};

}  // namespace gpustats
