#include "harness/worker/crash_capture.h"

#include <ATen/record_function.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <span>

#include "harness/protocol/protocol.h"
#include "harness/protocol/step_page.h"
#include "harness/worker/folder.h"

namespace conform {
namespace {

int stack_file = -1;
pid_t worker_pid = 0;
std::array<struct sigaction, NSIG> earlier_handlers;

void write_frame(const char* address) {
  Dl_info symbol{};
  link_map* file = nullptr;
  if (dladdr1(address, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) == 0) {
    return;
  }
  // On the stack: the heap may be what is broken.
  std::array<char, 8192> line;
  const int length = std::snprintf(
      line.data(), line.size(), "%s\t%.3000s\t%zx\t%.4096s\n", protocol::kNativeFrame, symbol.dli_fname,
      reinterpret_cast<size_t>(address) - file->l_addr, symbol.dli_sname != nullptr ? symbol.dli_sname : "");
  write_all(stack_file, {line.data(), static_cast<size_t>(length)});
}

/// One turn of the frames that repeat in a deep stack, from the same one wherever the stack ran out.
std::span<void*> cycle_in(std::span<void*> frames) {
  const std::span<void*> outer = frames.subspan(frames.size() / 2);
  const auto start = std::min_element(outer.begin(), outer.begin() + (std::ssize(outer) / 2));
  return {start, std::find(start + 1, outer.end(), *start)};
}

void write_stack() {
  // A child that a probe forked is the probe's to judge.
  if (getpid() != worker_pid) {
    return;
  }
  std::array<void*, 1001> frames;
  const int depth = backtrace(frames.data(), frames.size());
  // This function, or its caller, and the kernel's return trampoline.
  constexpr int kOwnFrames = 2;
  std::span<void*> shown = std::span(frames).first(depth).subspan(std::min(depth, kOwnFrames));
  if (depth == std::ssize(frames)) {
    write_all(stack_file, protocol::kDeepStack);
    write_all(stack_file, "\n");
    shown = cycle_in(frames);
  }
  for (void* const& frame : shown.first(std::min<size_t>(shown.size(), 64))) {
    // A return address is just past its call, which may be the end of a line or a function.
    write_frame(static_cast<const char*>(frame) - (&frame == &frames[kOwnFrames] ? 0 : 1));
  }
}

void on_fatal_signal(int signal) {
  write_stack();
  sigaction(signal, &earlier_handlers[signal], nullptr);
  raise(signal);
}

void on_stack_request(int signal) {
  const int saved_errno = errno;
  write_stack();
  const auto earlier = earlier_handlers[signal].sa_handler;
  if (earlier != SIG_DFL && earlier != SIG_IGN) {
    earlier(signal);
  }
  errno = saved_errno;
}

/// Endless recursion leaves no room for the handler on the thread's own stack.
void give_thread_a_signal_stack() {
  constexpr size_t size = size_t{256} * 1024;
  thread_local bool has_one = false;
  if (!std::exchange(has_one, true)) {
    // Never unmapped: a signal may come while the thread ends.
    const stack_t alternate = {
        .ss_sp = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        .ss_size = size};
    if (alternate.ss_sp != MAP_FAILED) {
      sigaltstack(&alternate, nullptr);
    }
  }
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  sigaction(signal, &action, &earlier_handlers[signal]);
}

}  // namespace

void capture_crashes(const std::filesystem::path& folder) {
  map_step_page(folder);
  stack_file = open_private(folder / protocol::kStack, O_WRONLY | O_APPEND);
  // A program may be shadowed in several blocks, and a handler must not come after itself.
  if (std::exchange(worker_pid, getpid()) != 0) {
    return;
  }

  // The first backtrace loads the unwinder, which a signal handler must not do.
  void* frame = nullptr;
  backtrace(&frame, 1);

  give_thread_a_signal_stack();
  // The autograd engine runs a backward pass in threads of its own.
  const auto on_backward = [](const at::RecordFunction& /*step*/) -> std::unique_ptr<at::ObserverContext> {
    give_thread_a_signal_stack();
    return nullptr;
  };
  at::addGlobalCallback(at::RecordFunctionCallback(on_backward).scopes({at::RecordScope::BACKWARD_FUNCTION}));

  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    handle(signal, on_fatal_signal);
  }
  handle(protocol::stack_signal(), on_stack_request);
}

}  // namespace conform
