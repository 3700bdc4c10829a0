#include "harness/shadow/shadow_log.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"

namespace conform {
namespace {

void set_text(protocol::ShadowPage::Text& field, const std::string& text) {
  field.at(text.copy(field.data(), field.size() - 1)) = '\0';
}

}  // namespace

ShadowLog::ShadowLog(std::filesystem::path folder)
    : folder_(std::move(folder)),
      log_(Descriptor::open(folder_ / protocol::kShadowLog, O_WRONLY | O_APPEND)) {
  const Descriptor file = Descriptor::open(folder_ / protocol::kShadowPage, O_RDWR);
  void* page = mmap(nullptr, sizeof *page_, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (page == MAP_FAILED) {
    throw_system_error("cannot map a file in " + folder_.string());
  }
  page_ = static_cast<protocol::ShadowPage*>(page);
}

ShadowLog::~ShadowLog() { munmap(page_, sizeof *page_); }

bool ShadowLog::claim() {
  const Descriptor file(open((folder_ / protocol::kShadowClaim).c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file.get() >= 0) {
    page_->pid = getpid();
  }
  return page_->pid == getpid();
}

bool ShadowLog::is_claimed_by_other() const { return page_->pid != 0 && page_->pid != getpid(); }

void ShadowLog::append(const nlohmann::json& message) {
  if (!write_all(log_.get(), dump_json(message) + "\n")) {
    throw_system_error("cannot write in " + folder_.string());
  }
}

void ShadowLog::begin(RunsOn runs_on) {
  send(protocol::ShadowBegins{runs_on});
  std::fill_n(page_->operators.begin(), operators_.size(), protocol::ShadowPage::Counts{});
  operators_.clear();
}

ShadowLog::Operator& ShadowLog::operator_named(const std::string& name, Route route) {
  if (const auto known = operators_.find(name); known != operators_.end()) {
    return known->second;
  }
  const size_t number = operators_.size();
  const Result result{.op = {.name = name, .route = route, .workload = {{}}}};
  Operator& entry =
      operators_.emplace(name, Operator{number, result, page_->operators.at(number)}).first->second;
  save(entry);
  return entry;
}

void ShadowLog::add_time(const std::string& name, std::chrono::nanoseconds time) {
  if (const auto known = operators_.find(name); known != operators_.end()) {
    known->second.counts.nanoseconds += time.count();
  }
}

void ShadowLog::save(const ShadowSummary& summary) const {
  replace_file(folder_ / protocol::kShadowSummary, dump_json(nlohmann::json(summary)));
}

void ShadowLog::save_script_data(const Operator& entry, size_t finding, std::string_view data) const {
  replace_file(folder_ / protocol::script_data_file(entry.number, finding), data);
}

void ShadowLog::publish(const CallSite& site, const std::string& call) {
  page_->step = site.step;
  page_->backward = site.backward ? 1 : 0;
  set_text(page_->op, site.op);
  set_text(page_->module, site.module);
  set_text(page_->source, site.source);
  set_text(page_->call, call);
}

}  // namespace conform
