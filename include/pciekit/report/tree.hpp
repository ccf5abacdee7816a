// The fabric as a tree, for a terminal and for Graphviz.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pciekit/fabric/fabric.hpp>
#include <pciekit/fabric/links.hpp>
#include <pciekit/report/names.hpp>
#include <pciekit/report/routes.hpp>

namespace pciekit::report {

/// The examined part of a fabric, with each link shown at its lower end.
class Tree {
 public:
  /// All three must outlive it.
  Tree(const Fabric& fabric, const LinkHealth& health, Names& names)
      : fabric_(&fabric),
        names_(&names),
        children_(fabric.nodes.size()),
        links_(fabric.nodes.size()) {
    for (const Node& node : fabric.nodes) {
      if (!node.examined && node.listed) continue;
      (node.parent ? children_[*node.parent] : tops_).push_back(&node);
    }
    for (const LinkReport& link : health.links) {
      if (link.lower) links_[fabric.index_of(fabric.at(link.lower->address))] = &link;
    }
  }

  void write_text(Output& out) const {
    Table table;
    visit([&](const Node& node, const std::string& branches) {
      const bool acs_matters = node.acs.get() != nullptr || node.is_bridge() || !node.responding;
      const bool plain_upstream = node.acs.absent() && node.port_type.is(PortType::upstream_port);
      table.add({branches + to_string(node.address), kind_of(node), link_cell(node),
                 acs_matters && !plain_upstream ? acs_cell(node) : "", name_of(node)});
    });
    table.write(out);
  }

  /// Members of the object that `json` has open.
  void write_members(JsonWriter& json) const {
    json.array("functions", [&] {
      visit([&](const Node& node, const std::string& /*branches*/) {
        json.object([&] { write_node(json, node); });
      });
    });
  }

  /// A redirecting port is orange, and a link that is slower than it could be is red.
  void write_dot(Output& out) const {
    out.write(
        "digraph fabric {\n  rankdir=LR;\n  nodesep=0.12;\n"
        "  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica, "
        "fontsize=10];\n"
        "  edge [arrowhead=none, fontname=Helvetica, fontsize=9];\n");
    visit([&](const Node& node, const std::string& /*branches*/) {
      std::string text = fmt::format("{} {}", node.address, kind_of(node));
      if (!node.is_bridge()) text += "\\n" + escaped_for_dot(name_of(node).text);
      if (!node.acs.absent()) text += "\\n" + acs_cell(node).text;
      out.print("  \"{}\" [label=\"{}\", fillcolor=\"{}\"];\n", node.address, text, fill_of(node));
      const Node* parent = fabric_->parent(node);
      if (parent == nullptr) return;
      const Cell link = link_cell(node);
      const bool slow = link.style == Style::bad || link.style == Style::warning;
      out.print("  \"{}\" -> \"{}\" [label=\"{}\"{}];\n", parent->address, node.address, link.text,
                slow ? ", color=red, fontcolor=red, penwidth=2" : "");
    });
    out.write("}\n");
  }

 private:
  /// Depth first, with the branches that a terminal draws before each function.
  template <class Visitor>
  void visit(const Visitor& visitor) const {
    for (const Node* top : tops_) {
      visitor(*top, "");
      visit_below(*top, "", visitor);
    }
  }

  template <class Visitor>
  // NOLINTNEXTLINE(misc-no-recursion): no deeper than there are buses.
  void visit_below(const Node& node, const std::string& indent, const Visitor& visitor) const {
    const auto& children = children_[fabric_->index_of(node)];
    for (const Node* child : children) {
      const bool last = child == children.back();
      visitor(*child, indent + (last ? "`-" : "|-"));
      visit_below(*child, indent + (last ? "  " : "| "), visitor);
    }
  }

  [[nodiscard]] Cell name_of(const Node& node) const {
    if (!node.listed) return {"not in the source", Style::unknown};
    Cell cell("", node.is_bridge() ? Style::dim : Style::plain);
    cell.text =
        node.description.empty() ? names_->describe(node.identity) : printable(node.description);
    return cell;
  }

  [[nodiscard]] Cell link_cell(const Node& node) const {
    const LinkReport* link = links_[fabric_->index_of(node)];
    if (link == nullptr || !link->running) return "";
    const Severity severity = severity_of(*link);
    const std::string speed = to_string(*link->running);
    if (link->state == LinkState::idle) return speed + " (idle)";
    if (severity == Severity::fine || !link->best) return speed;
    return {fmt::format("{} (could be {})", speed, to_string(*link->best)),
            severity == Severity::fault ? Style::bad : Style::warning};
  }

  void write_node(JsonWriter& json, const Node& node) const {
    const Node* parent = fabric_->parent(node);
    json.member("address", node.address);
    json.member("parent", parent != nullptr ? std::optional(parent->address) : std::nullopt);
    json.member("responding", node.listed ? std::optional(node.responding) : std::nullopt);
    json.member("kind", kind_of(node));
    json.member("name", name_of(node).text);
    if (const AcsState* acs = node.acs.get()) json.member("acs_control", acs->control.raw);
    json.member("redirects", node.acs.unknown() ? std::nullopt : std::optional(node.redirects()));
    const LinkReport* link = links_[fabric_->index_of(node)];
    if (link == nullptr || !link->running) return;
    json.member("link", to_string(*link->running));
    json.member("link_state", to_string(link->state));
  }

  static std::string_view fill_of(const Node& node) {
    if (node.acs.unknown()) return "#e0e0e0";
    if (node.redirects()) return "#ffcc80";
    if (node.role == Role::gpu) return "#c8e6c9";
    return node.role == Role::nic || node.role == Role::nvme ? "#bbdefb" : "white";
  }

  /// In a label, a backslash starts an escape and an ampersand an entity.
  static std::string escaped_for_dot(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
      if (letter == '"' || letter == '\\') escaped += '\\';
      escaped += letter;
      if (letter == '&') escaped += "amp;";
    }
    return escaped;
  }

  const Fabric* fabric_;
  Names* names_;
  std::vector<const Node*> tops_;
  std::vector<std::vector<const Node*>> children_;
  std::vector<const LinkReport*> links_;
};

}  // namespace pciekit::report
