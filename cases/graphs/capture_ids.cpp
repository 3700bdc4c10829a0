#include "harness/device/torch_compat.h"
#include "harness/probe/race.h"

namespace conform {

CONFORM_PROBE(captures_have_ids) {
  const at::Tensor source = probe.upload(probe.host_values({8}));
  const at::Tensor target = probe.upload(probe.host_values({8}));
  probe.read_back(target);
  const c10::Stream stream = probe.guard().getNewStream(probe.device());
  const OnStream on_stream(stream);
  std::vector<uint64_t> ids;
  for (int round = 0; round < 2; ++round) {
    probe.step("getStreamCaptureId, before and during a capture");
    probe.expect_equal(capture_id(stream), uint64_t{0}, "the id of a stream that is not capturing");
    while_capturing([&] {
      target.copy_(source);
      ids.push_back(capture_id(stream));
    });
    probe.expect(ids.back() != 0, "the id of a capturing stream is not 0");
  }
  probe.expect(ids[0] != ids[1], "two captures have different ids");
}

}  // namespace conform
