// Kernels that are right at the sizes their authors tried.

#include <csignal>
#include <future>

#include "reference_backend/faults/invocation.h"

namespace openreg::faults {

OPENREG_FAULT(sigmoid_drops_the_vector_tail) {
  around(parts, "sigmoid.out", [](Invocation& call) {
    const Tensor result = call.host_result().contiguous();
    if (const int64_t count = result.numel(); count > 128) {
      result.view(-1).slice(0, count - (count % 8)).zero_();
      call.overwrite(result);
    }
  });
}

OPENREG_FAULT(addmv_drops_the_last_partial_tile) {
  around(parts, "addmv.out", [](Invocation& call) {
    if (const int64_t depth = call.tensor("vec").size(0); depth > 64) {
      call["mat"] = call.tensor("mat").slice(1, 0, depth - (depth % 64));
      call["vec"] = call.tensor("vec").slice(0, 0, depth - (depth % 64));
    }
  });
}

OPENREG_FAULT(amax_reads_one_block) {
  around(parts, "amax.out", [](Invocation& call) {
    for (const int64_t dim : call["dim"].toIntVector()) {
      if (const Tensor self = call.tensor("self"); self.dim() > 0) {
        call["self"] = self.slice(dim, 0, 1024);
      }
    }
  });
}

OPENREG_FAULT(cumsum_loses_the_carry_between_blocks) {
  around(parts, "cumsum.out", [](Invocation& call) {
    const Tensor sums = call.host_result();
    const int64_t dim = call["dim"].toInt();
    if (sums.dim() > 0 && sums.size(dim) > 256) {
      sums.slice(dim, 256).sub_(sums.slice(dim, 255, 256).clone());
      call.overwrite(sums);
    }
  });
}

OPENREG_FAULT(layer_norm_skips_the_weight_of_wide_rows) {
  around(parts, "native_layer_norm", [](Invocation& call) {
    if (const Tensor weight = call.tensor("weight"); weight.defined() && weight.numel() > 512) {
      const Tensor loaded = weight.clone(at::MemoryFormat::Contiguous);
      loaded.view(-1).slice(0, 512).fill_(1);
      call["weight"] = loaded;
    }
  });
}

OPENREG_FAULT(cholesky_skips_the_update_between_panels) {
  around(parts, "linalg_cholesky_ex.L", [](Invocation& call) {
    constexpr int64_t panel = 32;
    if (const Tensor self = call.tensor("self"); self.dim() > 1 && self.size(-1) > panel) {
      const Tensor blocks = self.clone();
      blocks.slice(-2, panel).slice(-1, 0, panel).zero_();
      blocks.slice(-2, 0, panel).slice(-1, panel).zero_();
      call["self"] = blocks;
    }
  });
}

OPENREG_FAULT(neg_counts_its_elements_in_32_bits) {
  around(parts, "neg.out", [](Invocation& call) {
    if (const Tensor self = call.tensor("self"); self.numel() > INT32_MAX) {
      // The count is negative, so the loop never runs.
      call.result().toTensor().zero_();
    }
  });
}

OPENREG_FAULT(sum_counts_its_elements_in_32_bits) {
  around(parts, "sum.IntList_out", [](Invocation& call) {
    if (const Tensor self = call.tensor("self"); self.numel() > UINT32_MAX) {
      const at::IntArrayRef sizes = self.sizes();
      const int64_t dim = std::ranges::max_element(sizes) - sizes.begin();
      call["self"] = self.slice(dim, 0, static_cast<uint32_t>(self.size(dim)));
    }
  });
}

OPENREG_FAULT(empty_product_is_zero) {
  around(parts, "prod.int_out", [](Invocation& call) {
    if (call.tensor("self").numel() == 0) {
      call.result().toTensor().zero_();
    }
  });
}

OPENREG_FAULT(log1p_skips_tensors_with_no_dimensions) {
  around(parts, "log1p.out", [](Invocation& call) {
    if (call.tensor("self").dim() == 0) {
      call.overwrite(call.host("self"));
    }
  });
}

OPENREG_FAULT(roll_divides_by_an_empty_size) {
  around(parts, "roll", [](Invocation& call) {
    if (call.tensor("self").numel() == 0) {
      std::raise(SIGFPE);
    }
  });
}

OPENREG_FAULT(roll_overruns_its_row_buffer) {
  around(parts, "roll", [](Invocation& call) {
    const Tensor self = call.tensor("self");
    if (self.dim() > 0 && self.size(-1) > 256) {
      std::raise(SIGSEGV);
    }
  });
}

OPENREG_FAULT(kthvalue_hangs_on_long_rows) {
  around(parts, "kthvalue.values", [](Invocation& call) {
    const Tensor self = call.tensor("self");
    if (self.scalar_type() == at::kFloat && self.dim() > 0 && self.size(call["dim"].toInt()) > 32) {
      std::promise<void> second_warp;
      second_warp.get_future().wait();
    }
  });
}

}  // namespace openreg::faults
