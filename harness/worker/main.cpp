// The native host: a worker with libtorch and no Python.

#include <cstdio>
#include <cstdlib>

#include "harness/worker/serve.h"

int main(int argc, char** argv) {
  try {
    conform::Runtime runtime;
    if (!conform::serve(runtime, {argv + 1, argv + argc})) {
      std::fflush(nullptr);
      std::_Exit(0);
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "openreg-conform-worker: %s\n", error.what());
    return 2;
  }
}
