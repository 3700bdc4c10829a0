#include "cases/programs/step.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include "harness/base/text.h"
#include "harness/numerics/dtypes.h"

namespace conform::programs {
namespace {

c10::Device device_of(Place place, const Places& places) {
  return is_host(place) ? c10::kCPU : place == Place::device ? places.device : places.other_device;
}

at::Tensor created(const Step& step, const Places& places) {
  const at::Tensor values =
      at::arange(step.value, step.value + c10::multiply_integers(step.numbers), step.dtype)
          .view(step.numbers);
  if (step.place == Place::pinned && places.pins) {
    return values.pin_memory();
  }
  return values.to(device_of(step.place, places), step.non_blocking);
}

at::Tensor viewed(const Step& step, const at::Tensor& source) {
  const std::vector<int64_t>& numbers = step.numbers;
  switch (step.view) {
    case View::slice:
      return source.slice(numbers[0], numbers[1], numbers[2], numbers[3]);
    case View::select:
      return source.select(numbers[0], numbers[1]);
    case View::transpose:
      return source.transpose(numbers[0], numbers[1]);
    case View::expand:
      return source.expand(numbers);
    case View::reshape:
      return source.view(numbers);
    case View::unfold:
      return source.unfold(numbers[0], numbers[1], numbers[2]);
    default:
      return source.diagonal(numbers[0]);
  }
}

void add_repeatedly(const Step& step, Tensors& tensors) {
  const at::Tensor& tensor = tensors.at(step.tensor);
  for (int64_t round = 0; round < step.value; ++round) {
    step.source == kNone ? tensor.add_(1) : tensor.add_(tensors.at(step.source));
  }
}

at::Tensor chained(const Step& step, const Tensors& tensors) {
  at::Tensor sum = tensors.at(step.tensor);
  for (int64_t round = 0; round < step.value; ++round) {
    sum = sum.add(tensors.at(step.source));
  }
  // A device may lay a sum out otherwise, and later steps count on the strides.
  return sum.contiguous();
}

void resize_and_fill(const Step& step, const at::Tensor& tensor) {
  const int64_t before = tensor.numel();
  tensor.resize_(step.numbers);
  if (before < step.numbers[0]) {
    tensor.slice(0, before).fill_(step.value);
  }
}

std::string name_of_tensor(int tensor) { return "t" + std::to_string(tensor); }

std::string view_in_python(const Step& step) {
  std::vector<std::string> numbers;
  std::ranges::transform(step.numbers, std::back_inserter(numbers),
                         [](int64_t number) { return std::to_string(number); });
  if (step.view == View::slice) {
    std::vector<std::string> indices(step.numbers[0], ":");
    indices.push_back(numbers[1] + ":" + numbers[2] + (step.numbers[3] == 1 ? "" : ":" + numbers[3]));
    return "[" + join(indices, ", ") + "]";
  }
  static const std::map<View, const char*> methods{{View::select, "select"}, {View::transpose, "transpose"},
                                                   {View::expand, "expand"}, {View::reshape, "view"},
                                                   {View::unfold, "unfold"}, {View::diagonal, "diagonal"}};
  return c10::str(".", methods.at(step.view), "(", join(numbers, ", "), ")");
}

std::string repeated(int64_t times, const std::string& statement) {
  return times == 1 ? statement : c10::str("for _ in range(", times, "):\n    ", statement);
}

}  // namespace

void apply_to_tensors(const Step& step, const Places& places, Tensors& tensors) {
  switch (step.action) {
    case Action::create:
      tensors.emplace(step.result, created(step, places));
      break;
    case Action::view:
      tensors.emplace(step.result, viewed(step, tensors.at(step.source)));
      break;
    case Action::convert:
      tensors.emplace(step.result,
                      tensors.at(step.source)
                          .to(device_of(step.place, places), step.dtype, step.non_blocking && places.pins,
                              /*copy=*/true, at::MemoryFormat::Contiguous));
      break;
    case Action::chain:
      tensors.emplace(step.result, chained(step, tensors));
      break;
    case Action::copy:
      tensors.at(step.tensor).copy_(tensors.at(step.source), step.non_blocking);
      break;
    case Action::fill:
      step.value == 0 ? tensors.at(step.tensor).zero_() : tensors.at(step.tensor).fill_(step.value);
      break;
    case Action::add:
      add_repeatedly(step, tensors);
      break;
    case Action::resize:
      resize_and_fill(step, tensors.at(step.tensor));
      break;
    case Action::set:
      tensors.at(step.tensor).set_(tensors.at(step.source));
      break;
    case Action::free:
      tensors.erase(step.tensor);
      break;
    default:
      break;
  }
}

std::string in_python(const Step& step) {
  const std::string result = name_of_tensor(step.result);
  const std::string tensor = name_of_tensor(step.tensor);
  const std::string source = step.source == kNone ? "1" : name_of_tensor(step.source);
  const std::string stream = "stream" + std::to_string(step.stream);
  const std::string event = "event" + std::to_string(step.event);
  const std::string dtype = c10::str("torch.", dtype_name(step.dtype));
  const char* place = is_host(step.place)           ? "\"cpu\""
                      : step.place == Place::device ? "device"
                                                    : "other_device";
  const char* non_blocking = step.non_blocking ? ", non_blocking=True" : "";
  switch (step.action) {
    case Action::create:
      return c10::str(result, " = torch.arange(", step.value, ", ",
                      step.value + c10::multiply_integers(step.numbers), ", dtype=", dtype, ").view(",
                      at::IntArrayRef(step.numbers), ")",
                      step.place == Place::pinned ? ".pin_memory()"
                      : is_host(step.place)       ? ""
                                                  : c10::str(".to(", place, non_blocking, ")"));
    case Action::view:
      return result + " = " + source + view_in_python(step);
    case Action::convert:
      return c10::str(result, " = ", source, ".to(", place, ", ", dtype, non_blocking,
                      ", copy=True, memory_format=torch.contiguous_format)");
    case Action::chain:
      return c10::str(result, " = ", tensor, "\n",
                      repeated(step.value, c10::str(result, " = ", result, " + ", source)), "\n", result,
                      " = ", result, ".contiguous()");
    case Action::copy:
      return c10::str(tensor, ".copy_(", source, non_blocking, ")");
    case Action::fill:
      return step.value == 0 ? tensor + ".zero_()" : c10::str(tensor, ".fill_(", step.value, ")");
    case Action::add:
      return repeated(step.value, c10::str(tensor, ".add_(", source, ")"));
    case Action::resize:
      return c10::str("kept = ", tensor, ".numel()\n", tensor, ".resize_(", step.numbers[0],
                      ")[kept:].fill_(", step.value, ")");
    case Action::set:
      return c10::str(tensor, ".set_(", source, ")");
    case Action::free:
      return "del " + tensor;
    case Action::check:
      return "found = " + tensor + ".cpu().clone()";
    case Action::use_stream:
      return "torch.accelerator.set_stream(" + stream + ")";
    case Action::delay:
      return "ballast[0].copy_(ballast[1]).copy_(ballast[1])";
    case Action::record_event:
      return c10::str(event, ".record(", stream, ")");
    case Action::wait_event:
      return c10::str(stream, ".wait_event(", event, ")");
    case Action::wait_stream:
      return c10::str(stream, ".wait_stream(stream", step.awaited, ")");
    case Action::synchronize_event:
      return event + ".synchronize()";
    case Action::synchronize_stream:
      return stream + ".synchronize()";
    case Action::synchronize_device:
      return "torch.accelerator.synchronize(device)";
    case Action::record_stream:
      return c10::str(tensor, ".record_stream(", stream, ")");
    default:
      return "torch.accelerator.empty_cache()";
  }
}

}  // namespace conform::programs
