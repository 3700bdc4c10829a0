#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "harness/base/posix.h"
#include "harness/protocol/protocol.h"

namespace conform {

/// Maps the step page of a worker's folder, and opens its program file. Throws HarnessError.
void map_step_page(const std::filesystem::path& folder);

/// Says what the worker is about to do. Costs no system call.
void publish_step(std::string_view label);

void publish_call(protocol::Side side, int64_t program);
/// Leaves the encoded program that is about to run for the supervisor.
void publish_program(std::string_view program);
/// The one that the supervisor has left for this worker.
std::string given_program();

/// The program file, from either end. Nothing is written to a full disk, and a damaged file reads as empty.
void write_program(const Descriptor& file, std::string_view program);
std::string read_program(const Descriptor& file);

}  // namespace conform
