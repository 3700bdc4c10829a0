#include "harness/catalog/operators/sample_file.h"

#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/fingerprint.h"
#include "harness/catalog/operators/entry.h"

namespace conform {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kSampleFileFormat = 1;
constexpr size_t kMostSampleBytes = size_t{1} << 30U;

fs::path path_of(const fs::path& folder, const std::string& sample_set) {
  return folder / (sample_set + ".calls");
}

json stamp_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    return nullptr;
  }
  return {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::string read_whole(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  std::string bytes(error || size > kMostSampleBytes ? 0 : size, '\0');
  if (!bytes.empty()) {
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  }
  return bytes;
}

/// Throws JSON's exceptions for a header of the wrong shape.
std::optional<SampleSetIndex> index_in(const json& header, const std::string& sample_set, size_t start,
                                       size_t end) {
  if (header.at("format") != kSampleFileFormat || header.at("recorder") != kRecorderVersion ||
      header.at("sweep") != sample_set) {
    return std::nullopt;
  }
  for (const auto& [path, stamp] : header.at("stamps").items()) {
    if (stamp_of(path) != stamp) {
      return std::nullopt;
    }
  }
  SampleSetIndex index;
  for (const auto& [name, extent] : header.at("index").items()) {
    const auto [offset, length] = extent.get<std::pair<size_t, size_t>>();
    if (!is_operator_name(name) || offset > end - start || length > end - start - offset) {
      return std::nullopt;
    }
    index.operators[name] = {start + offset, length};
  }
  return index;
}

}  // namespace

void write_indexed_file(const fs::path& path, const std::string& header, const std::string& body) {
  const std::string content = header + '\n' + body;
  replace_file(path, fingerprint(content) + '\n' + content);
}

std::optional<std::pair<std::string_view, size_t>> split_indexed_file(std::string_view bytes) {
  const size_t header = bytes.find('\n') + 1;
  const size_t body = bytes.find('\n', header) + 1;
  if (body == 0 || bytes.substr(0, header - 1) != fingerprint(bytes.substr(header))) {
    return std::nullopt;
  }
  return std::pair(bytes.substr(header, body - header), body);
}

void write_sample_set(const fs::path& folder, const std::string& sample_set,
                      const std::map<std::string, std::string>& calls,
                      const std::vector<std::string>& sources) {
  json header = {{"format", kSampleFileFormat},
                 {"recorder", kRecorderVersion},
                 {"sweep", sample_set},
                 {"stamps", json::object()},
                 {"index", json::object()}};
  for (const std::string& source : sources) {
    header["stamps"][source] = stamp_of(source);
  }
  std::string body;
  for (const auto& [name, list] : calls) {
    header["index"][name] = {body.size(), list.size()};
    body += list;
  }
  write_indexed_file(path_of(folder, sample_set), header.dump(), body);
}

std::optional<SampleSetIndex> read_sample_set(const fs::path& folder, const std::string& sample_set) {
  const fs::path path = path_of(folder, sample_set);
  const std::string bytes = read_whole(path);
  const auto parts = split_indexed_file(bytes);
  if (!parts) {
    return std::nullopt;
  }
  try {
    std::optional<SampleSetIndex> index =
        index_in(json::parse(parts->first), sample_set, parts->second, bytes.size());
    if (index) {
      index->file = path;
    }
    return index;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace conform
