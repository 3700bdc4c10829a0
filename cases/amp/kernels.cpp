// The parts of mixed precision that do not depend on the device module's list of dtypes.

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/_amp_foreach_non_finite_check_and_unscale.h>
#include <ATen/ops/_amp_update_scale.h>
#include <ATen/ops/full.h>

#include <limits>

#include "harness/device/device.h"
#include "harness/probe/compare_with_cpu.h"

namespace conform {
namespace {

using at::Tensor;

Tensor single(float value) { return at::full({1}, value, at::kFloat); }

}  // namespace

CONFORM_PROBE(has_autocast) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  const bool registered =
      dispatcher.hasBackendFallbackForDispatchKey(device_under_test().autocast_key) ||
      !dispatcher.getRegistrationsForDispatchKey(device_under_test().autocast_key).empty();
  if (!registered) {
    probe.absent(c10::str("nothing is registered for ", device_under_test().autocast_key));
  }
  probe.step("a product outside autocast");
  const Tensor matrix = probe.upload(probe.host_small({2, 2}));
  probe.expect_equal(matrix.mm(matrix).scalar_type(), at::kFloat, "its dtype");
}

CONFORM_PROBE(autocast_passes_through) {
  const Tensor host = probe.host_values({3, 4});
  const Tensor input = probe.upload(host);
  const auto compute = [](const Tensor& x) { return x.t().clone().add(x.t()); };
  probe.step("a view, a clone and an addition outside autocast", [&] { return compute(input); });
  Tensor result;
  probe.step("the same under autocast");
  // "No kernel" is the very fault here, so it must not escape and count as unsupported.
  const std::optional<Raised> raised = probe.attempt([&] {
    c10::impl::LocalDispatchKeySet keys = c10::impl::tls_local_dispatch_key_set();
    keys.excluded_ = keys.excluded_.remove(device_under_test().autocast_key);
    const c10::impl::ForceDispatchKeyGuard autocast(keys);
    result = compute(input);
  });
  probe.expect(!raised, "operators with no policy run", raised ? raised->text() : "");
  probe.expect_close(result, compute(host), "the result");
}

CONFORM_PROBE(unscale_divides) {
  const Tensors inputs = {probe.host_small({37}, probe.dtype()), probe.host_small({2, 3}, probe.dtype()),
                          single(0), single(0.25F)};
  expect_like_cpu(
      probe, "unscaling finite gradients, with found_inf in argument 2", inputs,
      [](const Tensors& x) {
        Tensor found_inf = x[2];
        at::_amp_foreach_non_finite_check_and_unscale_({x[0], x[1].t()}, found_inf, x[3]);
        return Tensors{};
      },
      Tolerance::elementwise);
}

CONFORM_PROBE(unscale_finds_overflow) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto value = chosen<double>(
      probe, "value",
      {{"inf", kInfinity}, {"minus_inf", -kInfinity}, {"nan", std::numeric_limits<double>::quiet_NaN()}});
  for (const int spoilt : {0, 1}) {
    const Tensor host = probe.host_small({2, 37}, probe.dtype());
    host[spoilt][36].fill_(value);
    Tensor found_inf = probe.upload(single(0));
    probe.step(c10::str("unscaling two gradients, with ", value, " at the end of gradient ", spoilt));
    at::_amp_foreach_non_finite_check_and_unscale_({probe.upload(host[0]), probe.upload(host[1])}, found_inf,
                                                   probe.upload(single(0.5F)));
    probe.expect_same(found_inf, single(1), "found_inf");
  }
}

// GradScaler passes one flag to a call for each dtype.
CONFORM_PROBE(unscale_keeps_the_flag) {
  Tensor found_inf = probe.upload(single(1));
  probe.step("unscaling finite gradients with found_inf already set");
  at::_amp_foreach_non_finite_check_and_unscale_({probe.upload(probe.host_small({5}))}, found_inf,
                                                 probe.upload(single(0.5F)));
  probe.expect_same(found_inf, single(1), "found_inf");
}

CONFORM_PROBE(scale_is_updated) {
  struct Step {
    float found_inf;
    float scale;
    int streak;
  };
  Tensor scale = probe.upload(single(8));
  Tensor tracker = probe.upload(at::full({1}, 0, at::kInt));
  for (const Step step : {Step{0, 8, 1}, Step{1, 2, 0}, Step{0, 2, 1}, Step{0, 6, 0}}) {
    probe.step(c10::str("_amp_update_scale_ with found_inf ", step.found_inf));
    at::_amp_update_scale_(scale, tracker, probe.upload(single(step.found_inf)), /*scale_growth_factor=*/3,
                           /*scale_backoff_factor=*/0.25, /*growth_interval=*/2);
    probe.expect_same(scale, single(step.scale), "the scale");
    probe.expect_same(tracker, at::full({1}, step.streak, at::kInt), "the growth tracker");
  }
}

}  // namespace conform
