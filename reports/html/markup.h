#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "reports/summary/tables.h"

namespace conform {

/// A piece of a page. Text becomes one only by being escaped, so a backend's words cannot turn into markup.
class Html {
 public:
  Html() = default;
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  Html(size_t number) : markup_(std::to_string(number)) {}

  /// For what is ours, and known to be well formed.
  static Html trusted(std::string_view markup);

  Html& operator+=(const Html& other);
  friend Html operator+(Html left, const Html& right) { return std::move(left += right); }

  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

Html tag(const char* name, const Html& content);
/// An attribute whose value is empty is left out.
Html tag(const char* name, Attributes attributes, const Html& content);

/// A link within the page: `key=value` is both the fragment and what the script reads.
Html link_to(const char* key, const std::string& value, const Html& content);
Html case_link(const std::string& id);

/// The sign of an outcome, standing or gate, and its name: colour is never the only mark.
Html status(const std::string& name);
const char* sign_of(std::string_view name);

Html row_of(const char* cell, std::initializer_list<Html> cells);
Html table_of(const Html& header, const Html& rows, const std::string& kind = "");
/// `case_column` holds ids, which become links.
Html table_of(const Table& table, size_t case_column = SIZE_MAX);
/// Nothing when there is no content.
Html card(const std::string& title, const Html& content, const std::string& kind = "");

/// All that comes before a page's body.
Html page_head(const std::string& title);

/// The template with each `{{name}}` replaced. What is put in is not searched again.
std::string fill(std::string_view page, const std::map<std::string_view, Html>& parts);

}  // namespace conform
