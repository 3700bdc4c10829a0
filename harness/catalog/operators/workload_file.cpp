#include "harness/catalog/operators/workload_file.h"

#include <fstream>

#include "harness/base/json_fields.h"
#include "harness/base/json_input.h"
#include "harness/catalog/matrix.h"
#include "harness/catalog/operators/entry.h"
#include "harness/catalog/operators/sample_file.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr size_t kMostBytes = size_t{2} << 30U;
constexpr int64_t kMostUses = int64_t{1} << 44U;

struct Gathered {
  json calls = json::array();
  int64_t uses = 0;
  bool has_gradients = false;
};

template <typename Value>
bool read_bytes(std::istream& file, Value& value) {
  return file.read(reinterpret_cast<char*>(&value), sizeof value).good();
}

/// Has the ranges of a call's tensors cover those of an earlier one.
void widen(json& value, const json& earlier) {
  if (value.is_object() && value.contains("range") && earlier.contains("range")) {
    if (value.value("dtype", "").find("float") != std::string::npos) {
      value["range"] = {std::min(value["range"][0], earlier["range"][0]),
                        std::max(value["range"][1], earlier["range"][1])};
    }
  } else if (value.is_structured() && value.type() == earlier.type() && value.size() == earlier.size()) {
    auto other = earlier.begin();
    for (json& item : value) {
      widen(item, *other++);
    }
  }
}

/// A program that died may have left its last entry unfinished.
std::vector<std::pair<json, CallCounts>> read_call_log(const fs::path& folder) {
  std::ifstream log(folder / kCallLog, std::ios::binary);
  std::ifstream all_counts(folder / kCallCounts, std::ios::binary);
  std::vector<std::pair<json, CallCounts>> entries;
  CallCounts counts;
  for (uint32_t length = 0; read_bytes(log, length) && read_bytes(all_counts, counts);) {
    std::string bytes(length, '\0');
    if (!log.read(bytes.data(), length)) {
      break;
    }
    json entry = json::from_msgpack(bytes);
    if (const size_t number = entry.value("widens", SIZE_MAX); number < entries.size() && counts.uses > 0) {
      auto& [earlier, earlier_counts] = entries[number];
      widen(entry.at("call"), earlier.at("call"));
      counts.uses += std::exchange(earlier_counts.uses, 0);
      counts.gradient_position = std::max(counts.gradient_position, earlier_counts.gradient_position);
    }
    entries.emplace_back(std::move(entry), counts);
  }
  return entries;
}

std::map<std::string, Gathered> gather(const fs::path& folder) {
  std::map<std::string, Gathered> by_operator;
  for (auto& [entry, counts] : read_call_log(folder)) {
    if (counts.uses <= 0) {
      continue;
    }
    Gathered& gathered = by_operator[entry.at("operator")];
    gathered.uses += counts.uses;
    if (json& call = entry.at("call"); !call.is_null()) {
      call["origin"].update({{"uses", counts.uses},
                             {"merged", counts.merged},
                             {"position", counts.position},
                             {"gradient_position", counts.gradient_position}});
      gathered.has_gradients |= counts.gradient_position > 0;
      gathered.calls.push_back(std::move(call));
    }
  }
  return by_operator;
}

void read_index(const json& header, size_t start, size_t end, Recording& recording) {
  if (const json format = header.value("format", json()); format != kRecordingFormat) {
    throw InputError("it has format " + one_line(format.dump(), 40) + ", and this version reads " +
                     std::to_string(kRecordingFormat));
  }
  for (const auto& [name, entry] : header.at("index").items()) {
    Recording::Calls& calls = recording.operators[name];
    json_fields::read(entry, "offset", calls.offset);
    json_fields::read(entry, "length", calls.length);
    json_fields::read(entry, "uses", calls.uses);
    json_fields::read(entry, "gradients", calls.has_gradients);
    if (!is_operator_name(name) || calls.offset > end - start || calls.length > end - start - calls.offset ||
        calls.uses < 1 || calls.uses > kMostUses) {
      throw InputError("its entry for " + in_quotes(name) + " makes no sense");
    }
    calls.offset += start;
  }
  if (recording.operators.empty()) {
    throw InputError("it has no call");
  }
}

}  // namespace

int64_t Recording::uses() const {
  int64_t sum = 0;
  for (const auto& [overload, calls] : operators) {
    sum += calls.uses;
  }
  return sum;
}

bool is_workload_name(const std::string& name) { return is_word(name, "-"); }

Recording finish_recording(const fs::path& folder, const fs::path& out, const std::string& name) {
  json header = {{"format", kRecordingFormat}};
  std::string body;
  for (const auto& [overload, gathered] : gather(folder)) {
    const size_t offset = body.size();
    json::to_msgpack(gathered.calls, body);
    header["index"][overload] = {{"offset", offset},
                                 {"length", body.size() - offset},
                                 {"uses", gathered.uses},
                                 {"gradients", gathered.has_gradients}};
  }
  if (body.empty()) {
    return {};
  }
  std::error_code ignored;
  fs::create_directories(out, ignored);
  const fs::path file = out / (name + kRecordingExtension);
  write_indexed_file(file, header.dump(), body);
  return read_recording(file);
}

Recording read_recording(const fs::path& file) {
  Recording recording{.file = fs::absolute(file), .name = file.stem().string()};
  const std::string bytes = read_input(file, kMostBytes);
  try {
    if (!is_workload_name(recording.name)) {
      throw InputError("its name becomes a part of ids, so rename it to letters, digits, _ and -");
    }
    const std::optional<std::pair<std::string_view, size_t>> parts = split_indexed_file(bytes);
    if (!parts) {
      throw InputError("its checksum is wrong, so it was cut short or changed; record it again");
    }
    read_index(JsonFile("its header", std::string(parts->first)).root().raw(), parts->second, bytes.size(),
               recording);
  } catch (const InputError& error) {
    throw InputError(printable(file.string()) + ": not a usable recording: " + error.what());
  } catch (const json::exception&) {
    throw InputError(printable(file.string()) + ": not a usable recording: it has no index");
  }
  return recording;
}

}  // namespace conform
