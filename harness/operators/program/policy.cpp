#include "harness/operators/program/policy.h"

#include <nlohmann/json.hpp>

namespace conform {

Policy::Policy(const c10::OperatorHandle& op, const nlohmann::json& keys)
    : scalars(keys.value("scalars", false)),
      near_zero(keys.value("near_zero", false)),
      float32_constants(keys.value("float32_constants", false)),
      float32_positions(keys.value("float32_positions", false)),
      iterates(keys.value("iterates", false)),
      gradient_cancels(keys.value("gradient_cancels", false)),
      logarithm(keys.value("logarithm", false)),
      keeps_nan(keys.value("keeps_nan", false)),
      shows_nan(keys.value("shows_nan", false)),
      adds_in_place(keys.value("adds_in_place", false)),
      exact_inputs(keys.value("exact_inputs", false)),
      scale_free(keys.value("scale_free", false)),
      sums(keys.value("sums", false)),
      relative(keys.value("relative", false)),
      long_lists(keys.value("long_lists", false)),
      chooses_kernels(keys.value("chooses_kernels", false)),
      follows_forward(keys.value("follows_forward", false)),
      longest(keys.value("longest", INT64_MAX)),
      geometry(keys.value("geometry", "")),
      invariant(keys.value("invariant", "")),
      ambiguous(keys.value("ambiguous", "")),
      cpu_wrong(keys.value("cpu_wrong", "")),
      approximates_with(keys.value("approximates_with", "")),
      values(keys.value("values", "")),
      random(keys.value("random", op.hasTag(at::Tag::nondeterministic_seeded) ? "calls" : "")),
      without(keys.value("without", std::set<std::string>())),
      fixed(keys.value("fixed", std::set<std::string>())),
      unpaired(keys.value("unpaired", std::set<std::string>())),
      contiguous(keys.value("contiguous", std::set<std::string>())),
      keeps_dtype(keys.value("keeps_dtype", std::set<std::string>())),
      host(keys.value("host", std::set<std::string>())),
      excuses(keys.value("excuses", std::set<std::string>())),
      host_results(keys.value("host_results", std::set<size_t>())),
      unspecified(keys.value("unspecified", std::set<size_t>())),
      unspecified_if_empty(keys.value("unspecified_if_empty", std::set<size_t>())),
      on_request(keys.value("on_request", std::map<std::string, size_t>())),
      fills(keys.value("fills", std::map<std::string, std::string>())),
      without_nan(keys.value("without_nan", std::set<std::string>())),
      statistics(keys.value("statistics", std::set<size_t>())),
      truncates(keys.value("truncates", false)),
      arguments(keys.value("arguments", nlohmann::json::object())) {
  is_view = std::ranges::any_of(op.schema().returns(), [](const c10::Argument& result) {
    return result.alias_info() != nullptr && !result.alias_info()->isWrite();
  });
  pointwise = op.hasTag(at::Tag::pointwise);
  compare = keys.value("compare", is_view     ? Compare::bits
                                  : pointwise ? Compare::elementwise
                                              : Compare::accumulated);
  pointwise = pointwise || compare == Compare::elementwise;
  if (values.empty() && (pointwise || is_exact())) {
    values = "any";
  }
  for (const nlohmann::json& axis : keys.value("axes", nlohmann::json::array())) {
    axes.push_back({axis.at("dimension"), axis.value("arguments", std::set<std::string>()),
                    axis.value("least_rank", 0)});
  }
  for (const nlohmann::json& fault : keys.value("cuda_fails", nlohmann::json::array())) {
    cuda_fails.push_back(
        fault.is_string() ? CudaFault{fault}
                          : CudaFault{fault.at("key"), fault.value("with", ""), fault.value("without", "")});
  }
  for (const nlohmann::json& limit : keys.value("range", nlohmann::json::array())) {
    range.push_back(limit.is_string() ? Limit(limit.get<std::string>()) : Limit(limit.get<double>()));
  }
}

}  // namespace conform
