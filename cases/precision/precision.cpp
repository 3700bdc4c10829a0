// Whether the config declares the precision that the device has.

#include <ATen/Context.h>

#include "harness/probe/probe.h"

namespace conform {
namespace {

Result declaration(bool holds, const std::string& key, const nlohmann::json& value,
                   const std::string& found) {
  Result result{.outcome = holds ? Outcome::pass : Outcome::fail, .checks = 1, .measured = value.dump()};
  if (!holds) {
    const std::string entry = R"("precision": {")" + key + "\": " + value.dump() + "}";
    result.evidence = {.expected = "the precision that the config declares",
                       .found = found,
                       .hint = "if that is meant, declare " + entry};
    result.message = found + "; declare " + entry;
  }
  return result;
}

}  // namespace

CONFORM_PROBE(products_keep_their_precision) {
  const Product product =
      probe.text("of") == key_of(Product::matrix) ? Product::matrix : Product::convolution;
  probe.step("multiplying by the identity");
  const DeviceArithmetic::Measurement& measured = probe.arithmetic().measure(product);
  if (!measured.failure.empty()) {
    probe.skip(SkipKind::not_applicable, "it cannot be measured: " + measured.failure);
  }
  const int declared = probe.arithmetic().declared().bits(product);
  Result result = declaration(measured.bits >= declared, key_of(product), precision_value(measured.bits),
                              c10::str("the operands of ", measured.seen_in, " keep ", measured.bits,
                                       " fraction bits, and not ", declared));
  // Before a config could declare it, a bound was the way to state it.
  for (const char* name :
       {"aten::mm", "aten::addmm", "aten::bmm", "aten::linear", "aten::conv2d", "aten::convolution"}) {
    const VendorTolerance* bound = tolerance_for(probe.vendor_tolerances(), name, "float32");
    if (result.outcome == Outcome::fail && bound != nullptr && products_of(name).contains(product)) {
      result = {.outcome = Outcome::pass,
                .waived = true,
                .checks = 1,
                .message = bound->waiver(),
                .measured = result.measured};
    }
  }
  probe.conclude(std::move(result));
}

CONFORM_PROBE(subnormals_are_kept) {
  probe.step("multiplying very small numbers");
  const std::optional<bool> flushes = probe.arithmetic().flushes_subnormals();
  if (!flushes) {
    probe.skip(SkipKind::not_applicable, "it cannot be measured: mul is missing or wrong");
  }
  probe.conclude(declaration(!*flushes || probe.arithmetic().declared().flushes_subnormals, "subnormals",
                             *flushes ? "flushed" : "kept", "a product flushes subnormal numbers to zero"));
}

CONFORM_PROBE(follows_precision_switch) {
  DeviceArithmetic usual = probe.arithmetic();
  const std::set<Product> products{Product::matrix, Product::convolution};
  probe.step("multiplying by the identity");
  // An undeclared precision is one finding, and that is another case's.
  const bool is_undeclared = std::ranges::any_of(products, [&](Product product) {
    return usual.measure(product).bits < usual.declared().bits(product);
  });
  at::Context& context = at::globalContext();
  context.setFloat32MatmulPrecision("highest");
  context.setAllowTF32CuDNN(false);
  context.setFloat32Precision(at::Float32Backend::GENERIC, at::Float32Op::ALL, at::Float32Precision::IEEE);
  probe.step("the same, with PyTorch's switches set to full precision");
  if (is_undeclared && probe.arithmetic().measured_bits(products) < kFullPrecision) {
    probe.absent("its reduced precision does not follow the switches");
  }
  for (const Product product : products) {
    if (const DeviceArithmetic::Measurement& measured = probe.arithmetic().measure(product);
        measured.failure.empty()) {
      probe.expect(measured.bits == kFullPrecision, "the operands keep all their bits",
                   c10::str("those of ", measured.seen_in, " keep ", measured.bits));
    }
  }
  if (probe.checks() == 0) {
    probe.absent("it has no product to measure");
  }
}

}  // namespace conform
