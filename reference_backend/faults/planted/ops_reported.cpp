// Faults of kinds that public bug reports of real backends describe.

#include <ATen/ops/empty_like.h>
#include <ATen/ops/from_blob.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {
namespace {

using Shape = std::vector<int64_t>;

void edit_tensors(Invocation& call, const char* name, const std::function<Tensor(const Tensor&)>& edit) {
  std::vector<Tensor> tensors = call[name].toTensorVector();
  std::ranges::transform(tensors, tensors.begin(), edit);
  call[name] = tensors;
}

}  // namespace

OPENREG_FAULT(reflection_pad_backward_counts_in_16_bits) {
  around(parts, "reflection_pad1d_backward.grad_input", [](Invocation& call) {
    const Tensor gradient = call.host_result();
    if (const int64_t length = gradient.size(-1); length > 65'536 && length % 65'536 != 0) {
      gradient.slice(-1, length % 65'536).zero_();
      call.overwrite(gradient);
    }
  });
}

OPENREG_FAULT(mm_counts_columns_in_15_bits) {
  around(parts, "mm.out", [](Invocation& call) {
    if (const Tensor product = call.host_result(); product.size(1) >= 32'768) {
      product.slice(1, product.size(1) % 32'768).zero_();
      call.overwrite(product);
    }
  });
}

OPENREG_FAULT(sum_wraps_negative_dims_as_if_rank_4) {
  around(parts, "sum.IntList_out", [](Invocation& call) {
    const Tensor self = call.host("self");
    const Shape dims = call["dim"].isNone() ? Shape() : call["dim"].toIntVector();
    const Tensor right = call.host_result();
    if (self.dim() == 5 && dims.size() == 1 && dims[0] < 0 && dims[0] > -5 && self.numel() > 0) {
      const Tensor sums = self.sum(dims[0] - 1).flatten();
      call.overwrite(
          sums.repeat((right.numel() / sums.numel()) + 1).narrow(0, 0, right.numel()).view(right.sizes()));
    }
  });
}

OPENREG_FAULT(tall_depthwise_convolution_repeats_the_first_sample) {
  around(parts, "convolution_overrideable", [](Invocation& call) {
    const Tensor input = call.tensor("input");
    const Tensor weight = call.tensor("weight");
    if (weight.dim() == 4 && weight.size(2) >= 256 && input.size(0) > 1 && input.size(1) > 1 &&
        call["groups"].toInt() == input.size(1)) {
      call.overwrite(call.host_result().narrow(0, 0, 1));
    }
  });
}

OPENREG_FAULT(convolution_takes_a_channel_slice_for_dense) {
  around(parts, "convolution_overrideable", [](Invocation& call) {
    const Tensor input = call.tensor("input");
    if (input.dim() == 4 && input.size(1) > 1 && input.stride(1) == 1 && input.stride(3) > input.size(1) &&
        input.stride(2) > input.stride(3)) {
      call["input"] = as_packed(input.movedim(1, -1)).movedim(-1, 1);
    }
  });
}

OPENREG_FAULT(strided_download_drops_a_unit_dimension) {
  parts.kernels.copy_from = OPENREG_COPY {
    const bool is_misread =
        !source.is_cpu() && source.dim() > 2 && source.size(-1) == 1 && !source.is_contiguous();
    return copy_from(is_misread ? as_packed(source) : source, destination, non_blocking);
  };
}

OPENREG_FAULT(attention_gives_nan_for_a_masked_row) {
  around(parts, "_scaled_dot_product_fused_attention_overrideable", [](Invocation& call) {
    if (const Tensor bias = call.host("attn_bias"); bias.defined() && bias.numel() > 0) {
      call.overwrite(call.host_result().masked_fill(bias.isneginf().all(-1, /*keepdim=*/true), std::nan("")));
    }
  });
}

OPENREG_FAULT(tanh_gelu_overflows) {
  around(parts, "gelu.out", [](Invocation& call) {
    if (const Tensor self = call.host("self"); call["approximate"].toStringRef() == "tanh") {
      call.overwrite(call.host_result().masked_fill(self.gt(10.06), std::nan("")));
    }
  });
}

OPENREG_FAULT(layer_norm_squares_in_float16) {
  around(parts, "native_layer_norm", [](Invocation& call) {
    const Tensor input = call.host("input");
    if (input.scalar_type() == at::kHalf && input.numel() > 0) {
      const Tensor rows = call.host_result().reshape({call.host_result(1).numel(), -1});
      const Tensor overflows = input.reshape(rows.sizes()).square().isinf().any(1, /*keepdim=*/true);
      call.overwrite(rows.masked_fill(overflows, 0).view(input.sizes()));
    }
  });
}

OPENREG_FAULT(layer_norm_ignores_eps) {
  around(parts, "native_layer_norm", [](Invocation& call) { call["eps"] = 1e-5; });
}

OPENREG_FAULT(foreach_norm_hides_nan) {
  around(parts, "_foreach_norm.Scalar", [](Invocation& call) {
    edit_tensors(call, "self", [](const Tensor& tensor) { return tensor.nan_to_num(0, 0, 0); });
  });
}

OPENREG_FAULT(foreach_maximum_drops_nan) {
  around(parts, "_foreach_maximum_.List", [](Invocation& call) {
    const std::vector<Tensor> self = call["self"].toTensorVector();
    size_t next = 0;
    edit_tensors(call, "other",
                 [&](const Tensor& other) { return self.at(next++).where(other.isnan(), other); });
  });
}

OPENREG_FAULT(foreach_norm_loses_count_after_an_empty_tensor) {
  around(parts, "_foreach_norm.Scalar", [](Invocation& call) {
    bool had_empty = false;
    int position = 0;
    edit_tensors(call, "self", [&](const Tensor& tensor) {
      had_empty = had_empty || tensor.numel() == 0;
      return ++position > 110 && had_empty ? at::empty_like(tensor).zero_() : tensor;
    });
  });
}

OPENREG_FAULT(layer_norm_weight_gradient_needs_the_input_gradient) {
  around(parts, "native_layer_norm_backward", [](Invocation& call) {
    if (const c10::List<bool> wanted = call["output_mask"].toBoolList(); !wanted[0] && wanted[1]) {
      call["mean"] = at::empty_like(call.tensor("mean")).zero_();
    }
  });
}

OPENREG_FAULT(cat_remembers_that_two_inputs_were_one) {
  around(parts, "cat.out", [](Invocation& call) {
    static std::map<std::pair<Shape, at::ScalarType>, bool> were_one;
    std::vector<Tensor> tensors = call["tensors"].toTensorVector();
    if (tensors.size() > 1 && tensors[0].sizes() == tensors[1].sizes() &&
        were_one
            .try_emplace({tensors[0].sizes().vec(), tensors[0].scalar_type()}, tensors[0].is_same(tensors[1]))
            .first->second) {
      tensors[1] = tensors[0];
      call["tensors"] = tensors;
    }
  });
}

OPENREG_FAULT(pow_caches_the_exponent_by_shape) {
  around(parts, "pow.Tensor_Scalar_out", [](Invocation& call) {
    static std::map<std::pair<Shape, at::ScalarType>, c10::IValue> exponents;
    const Tensor self = call.tensor("self");
    call["exponent"] =
        exponents.try_emplace({self.sizes().vec(), self.scalar_type()}, call["exponent"]).first->second;
  });
}

OPENREG_FAULT(long_sum_loses_a_block_now_and_then) {
  around(parts, "sum.IntList_out", [](Invocation& call) {
    static std::atomic<int> calls = 0;
    if (call.tensor("self").numel() >= (1 << 23) && ++calls % 200 == 0) {
      call.overwrite(call.host_result().sub(1024));
    }
  });
}

OPENREG_FAULT(float64_mm_computes_in_float32) {
  around(parts, "mm.out", [](Invocation& call) {
    if (call.tensor("self").scalar_type() == at::kDouble) {
      call.overwrite(call.host("self").to(at::kFloat).mm(call.host("mat2").to(at::kFloat)));
    }
  });
}

OPENREG_FAULT(bfloat16_products_are_truncated) {
  around(parts, "mm.out", [](Invocation& call) {
    if (call.tensor("self").scalar_type() == at::kBFloat16) {
      const Tensor wide = call.host("self").to(at::kFloat).mm(call.host("mat2").to(at::kFloat));
      call.overwrite(wide.view(at::kInt).bitwise_and(-65'536).view(at::kFloat));
    }
  });
}

OPENREG_FAULT(bfloat16_softmax_zeroes_small_probabilities) {
  around(parts, "_softmax.out", [](Invocation& call) {
    if (const Tensor result = call.host_result();
        result.scalar_type() == at::kBFloat16 && is_float_array(result)) {
      call.overwrite(
          result.masked_fill(result.lt(result.amax(call["dim"].toInt(), /*keepdim=*/true).mul(0.02)), 0));
    }
  });
}

OPENREG_FAULT(glu_loses_its_tail_past_64) {
  around(parts, "glu.out", [](Invocation& call) {
    const Tensor result = call.host_result();
    const int64_t dim = call["dim"].toInt();
    if (const int64_t width = result.size(dim); width > 64) {
      result.slice(dim, width - (width % 64)).zero_();
      call.overwrite(result);
    }
  });
}

OPENREG_FAULT(argsort_counts_rows_in_22_bits) {
  around(parts, "sort.values_stable", [](Invocation& call) {
    const Tensor indices = call.host_result(1).contiguous();
    if (indices.dim() > 0 && indices.numel() > 0 &&
        indices.numel() / indices.size(call["dim"].toInt()) > (1 << 22)) {
      indices.view(-1).slice(0, 1 << 22).fill_(1);
      call.overwrite(indices, 1);
    }
  });
}

OPENREG_FAULT(tril_leaves_the_upper_part_unwritten) {
  around(parts, "tril.out", [](Invocation& call) {
    const Tensor before = call.host("out");
    const Tensor right = call.host_result();
    // It scales what was there by zero, which is right unless that was not finite.
    if (right.is_floating_point() && before.sizes() == right.sizes()) {
      call.overwrite(right.add(before.triu(call["diagonal"].toInt() + 1).mul(0)));
    }
  });
}

OPENREG_FAULT(erfc_keeps_its_workspace) {
  around(parts, "erfc.out", [](Invocation& call) {
    static auto* const workspaces = new std::vector<Tensor>;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    workspaces->push_back(call.tensor("self").new_empty({64}));
  });
}

OPENREG_FAULT(sinh_shares_a_staging_buffer_between_threads) {
  around(parts, "sinh.out", [](Invocation& call) {
    static std::array<float, 1 << 16> staging;
    const Tensor self = call.tensor("self");
    if (self.scalar_type() == at::kFloat && self.numel() <= std::ssize(staging)) {
      const Tensor staged = at::from_blob(staging.data(), self.sizes()).copy_(self);
      // As long as a real transfer takes.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      call.overwrite(staged.sinh());
    }
  });
}

}  // namespace openreg::faults
