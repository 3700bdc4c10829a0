#include "reference_backend/runtime/stream.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <array>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "reference_backend/runtime/capture.h"
#include "tests/runtime/support.h"

namespace openreg::runtime::test {
namespace {

struct TwoStreams {
  ~TwoStreams() {
    drain_device(0);
    drain_device(1);
  }

  void note(Stream stream, char letter) {
    launch(stream, [this, letter] { log += letter; });
  }

  Stream first = next_stream(0);
  Stream second = next_stream(0);
  std::string log;
};

void make_wait(Stream waiting, Stream awaited) {
  Event event;
  event.record(awaited);
  event.block(waiting);
}

TEST_CASE_METHOD(TwoStreams, "work runs in order, and only when its stream is awaited") {
  const Stream default_stream;
  note(default_stream, 'a');
  note(default_stream, 'b');
  note(second, 'c');
  CHECK(log.empty());
  synchronize(second);
  CHECK(log == "c");
  synchronize(default_stream);
  CHECK(log == "cab");
}

TEST_CASE_METHOD(TwoStreams, "a capture records the streams that wait for it, and runs nothing") {
  const std::uint64_t id = begin_capture(first);
  note(first, 'a');
  make_wait(second, first);
  CHECK(capture_id(second) == id);
  note(second, 'b');
  make_wait(first, second);
  note(first, 'c');
  const std::vector<Launcher> work = end_capture(first);
  synchronize_device(0);
  CHECK(log.empty());
  CHECK(capture_id(second) == 0);
  for (const Stream stream : {second, first}) {
    for (const Launcher& launcher : work) {
      launcher(stream);
    }
    synchronize(stream);
  }
  CHECK(log == "abcabc");
}

TEST_CASE_METHOD(TwoStreams, "waiting for captured work spoils the capture, and leaves the stream usable") {
  begin_capture(first);
  note(first, 'a');
  CHECK_THROWS_AS(synchronize_device(0), Error);
  CHECK_THROWS_AS(end_capture(first), Error);
  note(first, 'b');
  synchronize(first);
  CHECK(log == "b");
}

TEST_CASE_METHOD(TwoStreams, "a wait runs just the work before the record that it saw") {
  const Stream remote = next_stream(1);
  Event event;
  note(first, 'a');
  event.record(first);
  event.block(remote);
  note(first, 'b');
  event.record(first);
  note(first, 'c');
  note(remote, 'x');
  CHECK(log.empty());
  synchronize(remote);
  CHECK(log == "ax");
  event.synchronize();
  CHECK(log == "axb");
}

TEST_CASE_METHOD(TwoStreams, "synchronising a device exposes a missing wait") {
  note(first, 'a');
  note(second, 'b');
  note(next_stream(1), 'z');
  synchronize_device(0);
  CHECK(log == "ba");
}

TEST_CASE_METHOD(TwoStreams, "an event that was never recorded holds nothing up") {
  const Event event;
  note({0, 0}, 'a');
  event.block(second);
  event.synchronize();
  CHECK(event.query());
  CHECK(query(second));
  CHECK(log.empty());
}

TEST_CASE_METHOD(TwoStreams, "polling says busy first, and ends soon with the work done") {
  for (int i = 0; i < 1000; ++i) {
    note(first, 'a');
  }
  Event event;
  event.record(first);
  CHECK_FALSE(event.is_reached());
  CHECK(log.empty());
  make_wait(second, first);
  CHECK_FALSE(event.query());
  int polls = 0;
  while (!query(first)) {
    REQUIRE(++polls < 12);
  }
  CHECK(log.size() == 1000);
  CHECK(event.query());
  CHECK(query(second));
}

TEST_CASE_METHOD(TwoStreams, "a queue is bounded in tasks and in bytes") {
  for (std::size_t i = 0; i < max_queued_tasks + 5; ++i) {
    note(first, 'a');
  }
  CHECK(log == "aaaaa");
  for (int i = 0; i < 3; ++i) {
    launch(second, [this] { log += 'b'; }, max_queued_bytes / 2);
  }
  CHECK(log == "aaaaab");
}

TEST_CASE_METHOD(TwoStreams, "timing events measure the work between them") {
  Event start(true);
  Event end(true);
  Event untimed;
  CHECK(error_of([&] { start.milliseconds_until(end); }) == ErrorCode::invalid_event);
  start.record(first);
  launch(first, [] { std::this_thread::sleep_for(std::chrono::milliseconds(3)); });
  end.record(first);
  untimed.record(first);
  CHECK(error_of([&] { start.milliseconds_until(end); }) == ErrorCode::not_ready);
  end.synchronize();
  CHECK(start.milliseconds_until(end) >= 3);
  CHECK(error_of([&] { start.milliseconds_until(untimed); }) == ErrorCode::invalid_event);
}

TEST_CASE_METHOD(TwoStreams, "a failure is raised once, by the first wait that covers it") {
  Event before;
  before.record(first);
  launch(first, [] { throw std::runtime_error("bad kernel"); });
  note(first, 'a');
  drain_device(0);
  CHECK(log == "a");
  CHECK_NOTHROW(before.synchronize());
  CHECK_NOTHROW(synchronize(second));
  make_wait(second, first);
  CHECK_THROWS_WITH(synchronize(second), Catch::Matchers::ContainsSubstring("bad kernel"));
  CHECK_NOTHROW(synchronize_device(0));
}

TEST_CASE_METHOD(TwoStreams, "blocking launches run at the call") {
  set_launch_blocking(true);
  note(first, 'a');
  CHECK(log == "a");
  CHECK(error_of([&] { launch(first, [] { throw 1; }); }) == ErrorCode::task_failed);
  set_launch_blocking(false);
}

TEST_CASE("a stream that does not exist is an error") {
  CHECK(error_of([] { synchronize({7, 0}); }) == ErrorCode::invalid_device);
  CHECK(error_of([] { query({0, streams_per_device}); }) == ErrorCode::invalid_stream);
}

TEST_CASE_METHOD(TwoStreams, "threads share streams without losing or reordering work") {
  constexpr int rounds = 2000;
  int shared_count = 0;  // Plain, since one stream's tasks never run at once.
  std::array<int, 4> in_order{};
  std::vector<std::thread> threads;
  threads.reserve(in_order.size());
  for (int& matches : in_order) {
    threads.emplace_back([&, own = next_stream(1)] {
      int produced = 0;
      for (int round = 1; round <= rounds; ++round) {
        make_wait(first, own);
        launch(first, [&] {
          ++shared_count;
          ++produced;
        });
        make_wait(own, first);
        launch(own, [&, round] { matches += produced == round ? 1 : 0; });
        if (round % 7 == 0) {
          query(first);
        }
        if (round % 50 == 0) {
          synchronize(own);
        }
      }
      synchronize(own);
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
  CHECK(shared_count == 4 * rounds);
  CHECK(in_order == std::array{rounds, rounds, rounds, rounds});
}

}  // namespace
}  // namespace openreg::runtime::test
