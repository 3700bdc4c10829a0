#include "cases/programs/runner.h"

#include <ATen/ops/empty.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <chrono>

#include "cases/programs/model.h"
#include "harness/base/text.h"
#include "harness/device/operator_watch.h"
#include "harness/device/unsupported.h"
#include "harness/numerics/dtypes.h"

namespace conform::programs {
namespace {

std::optional<Failure> difference_in(size_t step, const at::Tensor& found, const at::Tensor& expected) {
  std::optional<Evidence> evidence = compare_bits(found, expected);
  if (!evidence) {
    return std::nullopt;
  }
  Failure failure{step, std::move(*evidence), "list(found.shape)", c10::str(expected.sizes())};
  if (found.dtype() != expected.dtype()) {
    failure.subject = "found.dtype";
    failure.expected = "torch." + std::string(dtype_name(expected.scalar_type()));
  } else if (found.sizes() == expected.sizes()) {
    const int64_t first = found.ne(expected).flatten().to(at::kByte).argmax().item<int64_t>();
    failure.subject = c10::str("found.flatten()[", first, "].item()");
    failure.expected = std::to_string(expected.flatten()[first].item<int64_t>());
  }
  return failure;
}

/// As `Stream.wait_stream` does.
void wait_for_stream(const c10::Stream& waiting, const c10::Stream& awaited) {
  c10::Event event(awaited.device_type());
  event.record(awaited);
  event.block(waiting);
}

}  // namespace

Runner::Runner(Probe& probe, const Places& places, int streams, bool waits)
    : probe_(probe), places_(places), waits_(waits) {
  streams_.push_back(probe.guard().getStream(places.device));
  while (std::ssize(streams_) < streams) {
    streams_.push_back(probe.guard().getNewStream(places.device));
  }
  if (waits) {
    weigh_ballast();
  }
}

/// Real hardware finishes a small step before the host has queued the next, and then no wait is ever needed.
/// The clock sets the effort, and decides no check.
void Runner::weigh_ballast() {
  constexpr std::chrono::microseconds kWanted(250);
  for (int64_t length = 1 << 14; length <= 1 << 25; length *= 4) {
    ballast_ = at::empty({2, length}, places_.device);
    const auto time_one = [&] {
      const auto start = std::chrono::steady_clock::now();
      delay();
      streams_.front().synchronize();
      return std::chrono::steady_clock::now() - start;
    };
    // The first copy may load a kernel, or touch its pages for the first time.
    time_one();
    if (time_one() >= kWanted) {
      break;
    }
  }
}

void Runner::delay() const { ballast_[0].copy_(ballast_[1]).copy_(ballast_[1]); }

void Runner::take(const Step& step, Tensors& tensors) {
  switch (step.action) {
    case Action::use_stream:
      probe_.guard().exchangeStream(streams_.at(step.stream));
      break;
    case Action::delay:
      delay();
      break;
    case Action::record_event:
      events_.at(step.event).record(streams_.at(step.stream));
      break;
    case Action::wait_event:
      events_.at(step.event).block(streams_.at(step.stream));
      break;
    case Action::wait_stream:
      wait_for_stream(streams_.at(step.stream), streams_.at(step.awaited));
      break;
    case Action::synchronize_event:
      events_.at(step.event).synchronize();
      break;
    case Action::synchronize_stream:
      streams_.at(step.stream).synchronize();
      break;
    case Action::synchronize_device:
      probe_.guard().synchronizeDevice(places_.device.index());
      break;
    case Action::record_stream:
      tensors.at(step.tensor).record_stream(streams_.at(step.stream));
      break;
    case Action::empty_cache:
      c10::getDeviceAllocator(device_type())->emptyCache({0, 0});
      break;
    default:
      apply_to_tensors(step, places_, tensors);
  }
}

void Runner::finish() {
  if (waits_) {
    std::ranges::for_each(streams_, &c10::Stream::synchronize);
  }
  if (streams_.size() > 1) {
    probe_.guard().exchangeStream(streams_.front());
  }
  events_.clear();
}

std::optional<Failure> Runner::run(const Program& program) {
  Model model;
  Tensors tensors = start({});
  std::optional<Failure> failure;
  for (size_t index = 0; index < program.size() && !failure; ++index) {
    const Step& step = program[index];
    OperatorWatch::without_noting([&] { model.apply(step); });
    const std::optional<Raised> raised = probe_.attempt([&] {
      take(step, tensors);
      if (step.action == Action::check) {
        ++checks_;
        failure = difference_in(index, tensors.at(step.tensor).cpu(), model.tensors().at(step.tensor));
      }
    });
    if (raised) {
      failure = {.step = index,
                 .evidence = {.expected = "no exception", .found = raised->text(), .stack = raised->stack},
                 .has_raised = true,
                 .missing_operator = missing_operator(*raised)};
    }
  }
  if (failure) {
    // What comes after the first error follows from it.
    probe_.attempt([&] { finish(); });
  } else {
    finish();
  }
  return failure;
}

Tensors Runner::start(const Program& program) {
  events_.clear();
  while (events_.size() < kEvents) {
    events_.emplace_back(device_type());
  }
  Tensors tensors;
  for (const Step& step : program) {
    take(step, tensors);
  }
  return tensors;
}

std::string Runner::script_of(const Program& program, const std::optional<Failure>& failure) const {
  std::vector<std::string> steps;
  std::ranges::transform(program, std::back_inserter(steps), in_python);
  const std::string body = join(steps, "\n");
  std::vector<std::pair<std::string, std::string>> definitions{
      {"other_device", "DEVICES[1]"},
      {"stream0", "torch.accelerator.current_stream(device)"},
      {"ballast", c10::str("torch.empty(2, ", waits_ ? ballast_.size(1) : 0, ", device=device)")}};
  for (int stream = 1; stream < kStreams; ++stream) {
    definitions.emplace_back(c10::str("stream", stream), "torch.Stream(device)");
  }
  for (int event = 0; event < kEvents; ++event) {
    definitions.emplace_back(c10::str("event", event), "torch.Event(device)");
  }
  std::string script = "device = DEVICES[0]\n";
  for (const auto& [name, value] : definitions) {
    script += body.find(name) == std::string::npos ? "" : c10::str(name, " = ", value, "\n");
  }
  script += body + "\n";
  if (failure && !failure->has_raised) {
    script += c10::str("print(found)\nassert ", failure->subject, " == ", failure->expected, "\n");
  }
  return script + "print(\"right\")\n";
}

}  // namespace conform::programs
