// Random operators.
//
// PyTorch expects each to draw from the generator it is given, else from the default one of its tensor's
// device, to advance that generator and no other, and to refuse a generator of another device type.
// A plain CPU fallback does none of this: it consumes the CPU's generator, and rejects the device's.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/stack.h>

namespace openreg::reference {

/// Advances the device generator, and returns a private CPU generator whose whole state is the Philox
/// numbers that it moved past. ATen's CPU routines can then shape those into any distribution.
at::Generator reserve_numbers(const std::optional<at::Generator>& generator, c10::Device device);

/// The fallback's step for all the operators that take a generator. Leaves other operators alone.
void replace_generator(const c10::OperatorHandle& op, torch::jit::Stack& stack, c10::Device device);

/// aten::uniform_
at::Tensor& uniform(at::Tensor& self, double from, double to, std::optional<at::Generator> generator);

/// aten::normal_
at::Tensor& normal(at::Tensor& self, double mean, double deviation, std::optional<at::Generator> generator);

}  // namespace openreg::reference
