#include "harness/supervisor/process/worker_pipes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "harness/protocol/step_page.h"

namespace conform {
namespace {

constexpr size_t kLongestAnswer = size_t{4} << 20;
constexpr size_t kOutputKept = 4096;
constexpr size_t kStackRead = size_t{256} << 10;
constexpr size_t kBlockSize = size_t{64} << 10;
// More than a pipe holds, yet finite: a host that prints for ever must still meet its deadline.
constexpr int kBlocksAtOnce = 32;

Descriptor make_pipe(const std::filesystem::path& path) {
  if (mkfifo(path.c_str(), 0600) != 0) {
    throw_system_error("cannot make the pipe " + path.string());
  }
  return Descriptor::open(path, O_RDWR | O_NONBLOCK);
}

/// Valid until the next call; empty when there is nothing to read.
std::string_view read_block(const Descriptor& pipe) {
  thread_local std::array<char, kBlockSize> block;
  const ssize_t count = read(pipe.get(), block.data(), block.size());
  return {block.data(), count > 0 ? static_cast<size_t>(count) : 0};
}

std::string read_at(const Descriptor& file, off_t offset, size_t limit) {
  std::string text(limit, '\0');
  const ssize_t count = pread(file.get(), text.data(), limit, offset);
  text.resize(count > 0 ? static_cast<size_t>(count) : 0);
  return text;
}

protocol::StepPage read_page(const Descriptor& file) {
  protocol::StepPage page{};
  return pread(file.get(), &page, sizeof page, 0) == sizeof page ? page : protocol::StepPage{};
}

}  // namespace

WorkerPipes::WorkerPipes()
    : messages_(make_pipe(folder() / protocol::kAnswers), make_pipe(folder() / protocol::kRequests),
                kLongestAnswer),
      output_(make_pipe(folder() / protocol::kOutput)),
      lifeline_(make_pipe(folder() / protocol::kLifeline)),
      step_(Descriptor::open(folder() / protocol::kStep, O_RDWR | O_CREAT)),
      program_(Descriptor::open(folder() / protocol::kProgram, O_RDWR | O_CREAT)),
      stack_(Descriptor::open(folder() / protocol::kStack, O_RDWR | O_CREAT)) {
  // Written, not truncated: on a full disk a hole would be a SIGBUS in the worker, and blamed on the backend.
  const protocol::StepPage page{};
  if (write(step_.get(), &page, sizeof page) != static_cast<ssize_t>(sizeof page) ||
      mkdir((folder() / protocol::kScratch).c_str(), 0700) != 0) {
    throw_system_error("cannot write in " + folder().string());
  }
}

Descriptor WorkerPipes::open_output() const {
  return Descriptor::open(folder() / protocol::kOutput, O_WRONLY);
}

std::array<pollfd, 3> WorkerPipes::interests() const {
  const auto [answers, requests] = messages_.interests();
  return {{{output_.get(), POLLIN, 0}, answers, requests}};
}

void WorkerPipes::transfer() {
  // Answers first: all that was printed before an answer is then in hand with it.
  messages_.transfer();
  read_output();
}

void WorkerPipes::read_output() {
  for (int turn = 0; turn < kBlocksAtOnce; ++turn) {
    const std::string_view block = read_block(output_);
    output_tail_ += block;
    // One byte more than is shown, to know that the start was cut.
    if (output_tail_.size() > kOutputKept) {
      output_tail_.erase(0, output_tail_.size() - kOutputKept - 1);
    }
    if (block.size() < kBlockSize) {
      return;
    }
  }
}

void WorkerPipes::forget_traces() {
  output_tail_.clear();
  stack_start_ = lseek(stack_.get(), 0, SEEK_END);
  const protocol::StepPage page{};
  if (pwrite(step_.get(), &page, sizeof page, 0) != sizeof page) {
    throw_system_error("cannot write in " + folder().string());
  }
}

std::string WorkerPipes::step() const {
  const protocol::StepPage page = read_page(step_);
  return {page.label, strnlen(page.label, sizeof page.label)};
}

protocol::StepPage WorkerPipes::step_page() const { return read_page(step_); }

ProgramInProgress WorkerPipes::program_in_progress() const {
  const protocol::StepPage page = read_page(step_);
  return {page.side, page.program, page.side == protocol::Side::device ? read_program(program_) : ""};
}

void WorkerPipes::give_program(std::string_view program) const { write_program(program_, program); }

std::string WorkerPipes::stack() const { return read_at(stack_, stack_start_, kStackRead); }

std::string WorkerPipes::output() const {
  if (output_tail_.size() <= kOutputKept) {
    return output_tail_;
  }
  const size_t line_end = output_tail_.find('\n');
  return "[...]\n" + output_tail_.substr(line_end < kOutputKept / 2 ? line_end + 1 : 1);
}

}  // namespace conform
