#include "reports/html/markup.h"

#include "harness/base/text.h"
#include "reports/escape.h"

namespace conform {

extern const std::string_view kPageHead;
extern const std::string_view kPageStyle;

Html::Html(std::string_view text) : markup_(markup_text(text)) {}

Html Html::trusted(std::string_view markup) {
  Html html;
  html.markup_ = markup;
  return html;
}

Html& Html::operator+=(const Html& other) {
  markup_ += other.markup_;
  return *this;
}

Html tag(const char* name, const Html& content) { return tag(name, {}, content); }

Html tag(const char* name, Attributes attributes, const Html& content) {
  std::string opening = std::string("<") + name;
  for (const auto& [key, value] : attributes) {
    if (!value.empty()) {
      opening += std::string(" ") + key + "=\"" + markup_attribute(value) + "\"";
    }
  }
  return Html::trusted(opening + ">") + content + Html::trusted(std::string("</") + name + ">");
}

Html link_to(const char* key, const std::string& value, const Html& content) {
  return tag("a", {{"href", std::string("#") + key + "=" + value}}, content);
}

Html case_link(const std::string& id) { return link_to("case", id, tag("code", id)); }

const char* sign_of(std::string_view name) {
  static const std::map<std::string_view, const char*> signs = {
      {"pass", "✓"},        {"met", "✓"},         {"present", "✓"}, {"fail", "✗"},    {"failed", "✗"},
      {"broken", "✗"},      {"crash", "‼"},       {"timeout", "∞"}, {"warning", "!"}, {"blocked", "⊘"},
      {"unsupported", "○"}, {"absent", "○"},      {"not met", "○"}, {"skipped", "–"}, {"waived", "≈"},
      {"expected", "x"},    {"not selected", "·"}};
  const auto found = signs.find(name);
  return found == signs.end() ? "?" : found->second;
}

Html status(const std::string& name) {
  return tag("span", {{"class", "status"}, {"data-tone", name}},
             tag("span", {{"aria-hidden", "true"}}, sign_of(name)) + " " + name);
}

Html row_of(const char* cell, std::initializer_list<Html> cells) {
  Html row;
  for (const Html& content : cells) {
    row += tag(cell, content);
  }
  return tag("tr", row) + "\n";
}

Html table_of(const Html& header, const Html& rows, const std::string& kind) {
  if (rows.empty()) {
    return {};
  }
  return tag("div", {{"class", "scrolls"}},
             tag("table", {{"class", kind}}, tag("thead", header) + tag("tbody", rows)));
}

Html table_of(const Table& table, size_t case_column) {
  Html header;
  for (const std::string& heading : table.header) {
    header += tag("th", heading);
  }
  Html rows;
  for (const Table::Row& row : table.rows) {
    Html cells;
    for (size_t column = 0; column < row.size(); ++column) {
      cells += tag("td", column == case_column ? case_link(row[column]) : Html(one_line(row[column], 1000)));
    }
    rows += tag("tr", cells) + "\n";
  }
  const Html more =
      table.left_out == 0 ? Html() : tag("p", "And " + std::to_string(table.left_out) + " more.");
  return table_of(tag("tr", header), rows, table.numeric ? "numeric" : "") + more;
}

Html card(const std::string& title, const Html& content, const std::string& kind) {
  return content.empty() ? Html()
                         : tag("section", {{"class", "card " + kind}}, tag("h3", title) + content) + "\n";
}

Html page_head(const std::string& title) {
  return Html::trusted(fill(kPageHead, {{"title", title}, {"style", Html::trusted(kPageStyle)}}));
}

std::string fill(std::string_view page, const std::map<std::string_view, Html>& parts) {
  std::string out;
  for (size_t open = page.find("{{"); open != std::string_view::npos; open = page.find("{{")) {
    const size_t close = page.find("}}", open);
    out += page.substr(0, open);
    out += parts.at(page.substr(open + 2, close - open - 2)).markup();
    page.remove_prefix(close + 2);
  }
  out += page;
  return out;
}

}  // namespace conform
